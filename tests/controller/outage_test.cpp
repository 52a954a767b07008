// What the rest of a cluster can still do while the controller is down or beset.

#include <csignal>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/kube/lease.h"
#include "tests/controller/installed.h"
#include "tests/kube/proxy.h"
#include "tests/kube/relay.h"

namespace kueuec::testing {
namespace {

using kube::Client;

constexpr kube::Resource deployment_kind{"apps", "v1", "deployments", "Deployment"};

Value pod_in(std::string_view space, std::string_view metadata = "{}") {
  Value pod = kube::new_object(api::pods, space, "probe");
  merge(pod.at("metadata"), yaml(metadata));
  pod.at("spec") = yaml("containers: [{name: main, image: none}]");
  return pod;
}

Value deployment_in(std::string_view space, std::string_view metadata = "{}") {
  Value deployment = kube::new_object(deployment_kind, space, "probe");
  merge(deployment.at("metadata"), yaml(metadata));
  deployment.at("spec") = yaml(R"(
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: none}]}})");
  return deployment;
}

constexpr std::string_view in_a_queue = "labels: {kueue.x-k8s.io/queue-name: main}";

TEST_CASE("while the controller is down, only what would be queued is refused") {
  const bool queues_unlabelled = GENERATE(false, true);
  const std::string configuration = fmt::format(
      "integrations: {{frameworks: [batch/job, pod, deployment]}}\nmanageJobsWithoutQueueName: {}\n"
      "managedJobsNamespaceSelector: {{matchLabels: {{queued: 'true'}}}}",
      queues_unlabelled);
  const Installed own(configuration);
  InstalledLab lab(own, {.configuration = configuration});
  const std::string space = lab.expand("@");
  lab.patch(api::namespaces, "@", "metadata: {labels: {queued: 'true'}}");
  lab.create(api::namespaces, "network", "{}");
  lab.create(api::namespaces, "plain", "metadata: {labels: {queued: 'true'}}");
  lab.add_queue("default", 2);
  AWAIT(lab, condition_of(lab.get(api::local_queues, "default"), "Active") == "True/Ready");
  lab.submit({"running", 1, ""});
  AWAIT(lab, lab.condition("running", "Admitted") == "True/Admitted" && lab.free_pods("running") == 1);
  lab.stop(SIGKILL);

  const auto is_refused = [&](const kube::Resource& kind, const Value& object) {
    const std::string refusal = lab.refusal_of_dry_run(kind, object);
    if (!refusal.empty()) CHECK_THAT(refusal, Catch::Matchers::ContainsSubstring("failed calling webhook"));
    return !refusal.empty();
  };
  const auto count_refusals = [&](std::string_view where, std::string_view metadata) {
    Value job = lab.job_manifest({"probe", 1, ""});
    job.at("metadata").at("namespace") = where;
    merge(job.at("metadata"), yaml(metadata));
    return std::ranges::count(
        std::array{is_refused(jobs, job), is_refused(api::pods, pod_in(where, metadata)),
                   is_refused(deployment_kind, deployment_in(where, metadata))},
        true);
  };
  CHECK(count_refusals("network", "{}") == 0);
  CHECK(count_refusals("network", in_a_queue) == 0);
  CHECK(count_refusals("plain", "{}") == (queues_unlabelled ? 3 : 0));
  CHECK(count_refusals("plain", in_a_queue) == 3);
  CHECK(count_refusals(space, "{}") == 3);

  // A running Job can still replace its pods, which nobody else can make in its name.
  Value replacement = pod_in(space);
  replacement.at("metadata").at("ownerReferences") =
      Value::Array{kube::controller_reference(lab.job("running"))};
  const auto can_make_it = [&](const std::string& account, const std::string& role) {
    const std::string token = own.cluster.token_for("kube-system", account);
    own.cluster.kubectl({"create", "rolebinding", account, "--namespace", space, "--clusterrole", role,
                         "--serviceaccount", "kube-system:" + account});
    Api maker(own.cluster.access_with(token));
    kube::Reply reply;
    AWAIT(lab,
          !(reply = maker.call(&Client::create, api::pods, replacement)).message.contains("cannot create"));
    return reply.ok();
  };
  CHECK_FALSE(can_make_it("user", "edit"));
  CHECK(can_make_it("jobs", "system:controller:job-controller"));
}

TEST_CASE("by default, no plain pod needs the controller, even beside a default queue") {
  InstalledLab lab;
  lab.add_queue("default", 1);
  AWAIT(lab, condition_of(lab.get(api::local_queues, "default"), "Active") == "True/Ready");
  lab.stop(SIGKILL);
  CHECK(lab.refusal_of_dry_run(api::pods, pod_in(lab.expand("@"))).empty());
  CHECK(lab.refusal_of_dry_run(api::pods, pod_in(lab.expand("@"), in_a_queue)).empty());
  CHECK_FALSE(lab.refusal_of_dry_run(jobs, lab.job_manifest({"probe", 1, ""})).empty());

  lab.start();
  lab.remove(api::local_queues, "default");
  AWAIT(lab, lab.get(api::mutating_webhooks, "kueuec")["webhooks"].items().size() == 2);
}

TEST_CASE("connections that say nothing, or never finish, do not keep the API server from the webhooks") {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const Installed& where = default_installation();
  InstalledLab lab;
  const int port = port_of(where.installation.webhook_address());
  const kube::ClusterAccess webhooks{.server = "https://" + where.installation.webhook_address(),
                                     .skip_verification = true};
  std::vector<int> sockets;
  std::list<kube::EventLoop> kept_alive;
  SECTION("before a request") {
    for (int count = 0; count < 900; ++count) {
      sockets.push_back(connect_to(port));
      if (count % 2 == 0) send(sockets.back(), "\x16", 1, MSG_NOSIGNAL);
    }
  }
  SECTION("after one") {
    const kube::HttpRequest review{.method = "POST",
                                   .target = "/convert",
                                   .content_type = "application/json",
                                   .body = R"({"request": {"uid": "1"}})",
                                   .timeout = kube::request_timeout};
    for (int count = 0; count < 530; ++count)
      REQUIRE(send_and_wait(kept_alive.emplace_back(webhooks), review).status == 200);
  }
  CHECK(fetch(webhooks, "/absent").status == 404);
  CHECK(lab.refusal_of_dry_run(jobs, lab.job_manifest({"probe"})).empty());
  std::ranges::for_each(sockets, close);
}

TEST_CASE("one renewal that hangs does not cost the Lease") {
  const Installed& where = default_installation();
  Proxy proxy(where.installation.access());
  const InstalledLab lab(where, {.arguments = {"--leader-elect"}, .kubeconfig = proxy.kubeconfig()});
  std::atomic<int> renewals = 0;
  proxy.set_rule([&](const Proxy::Request& request) {
    const bool hangs = request.is_write() && request.target.contains("/leases/") && ++renewals == 1;
    return hangs ? Proxy::Treatment::Hang : Proxy::Treatment::Pass;
  });
  Api api(where.cluster.access());
  REQUIRE(eventually(api.loop(), [&] { return renewals > 2; }));
  CHECK_FALSE(lab.has_logged("nothing is written until the Lease is renewed"));
  proxy.set_rule([](const Proxy::Request&) { return Proxy::Treatment::Fail; });
  api.must(&Client::remove, kube::leases,
           kube::new_object(kube::leases, api::default_namespace, api::default_lease));
}

}  // namespace
}  // namespace kueuec::testing
