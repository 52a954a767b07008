// The API for pending workloads, behind a real API server, and `kueuec status`.

#include <csignal>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "runtime/controller/api/conditions.h"
#include "tests/controller/lab.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr kube::Resource api_services{"apiregistration.k8s.io", "v1", "apiservices", "APIService"};

struct WithCrds : ControlPlane {
  WithCrds() { install(crds_under_test()); }
};

/// Points the installation's APIServices at a port of this machine, and waits until they are in use.
void route_to(Lab& lab, int port) {
  for (const char* name : {"v1beta1.visibility.kueue.x-k8s.io", "v1beta2.visibility.kueue.x-k8s.io"}) {
    lab.cluster().kubectl({"patch", "apiservice", name, "--type=merge", "--patch",
                           fmt::format(R"({{"spec": {{"service": {{"port": {}}}}}}})", port)});
  }
  lab.cluster().kubectl({"patch", "service", "kueuec-visibility", "--namespace=kueue-system", "--type=merge",
                         "--patch", R"({"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}})"});
  for (const char* name : {"v1beta1.visibility.kueue.x-k8s.io", "v1beta2.visibility.kueue.x-k8s.io"})
    AWAIT(lab, condition_of(lab.api().call(&kube::Client::get, api_services, "", name).body, "Available")
                   .starts_with("True"));
}

/// `name:positionInClusterQueue:positionInLocalQueue` of each item, or else the HTTP status.
std::string line_at(const kube::ClusterAccess& access, const std::string& path) {
  const kube::HttpResponse response = fetch(access, "/apis/visibility.kueue.x-k8s.io/" + path);
  if (response.status != 200) return std::to_string(response.status);
  const Value summary = parse_json(response.body).value();
  std::string line;
  for (const Value& item : summary["items"].items()) {
    line += fmt::format("{}{}:{}:{}", line.empty() ? "" : " ", kube::name_of(item),
                        item["positionInClusterQueue"].text(), item["positionInLocalQueue"].text());
  }
  return line;
}

TEST_CASE("pending workloads are listed in their order, by every replica, to those who may see them") {
  const WithCrds cluster;
  const Installation installation(cluster, "kueue-system", Installation::Webhooks::With, {"--visibility"});
  Lab lab(cluster, installation);
  const int port = free_port();
  const std::string address = fmt::format("127.0.0.1:{}", port);
  lab.start({.arguments = {"--leader-elect", "--visibility-address", address}});
  const Value flavor = kube::new_object(api::flavors, "", lab.expand("@"));
  AWAIT(lab, lab.controller().is_ready() && lab.api().call(&kube::Client::create, api::flavors, flavor).ok());
  lab.add_queue("main", 1);
  lab.create(api::local_queues, "side", "spec: {clusterQueue: @-main}");
  for (const auto& [name, queue, priority] :
       {std::tuple("running", "main", 9), {"low", "main", 1}, {"high", "main", 5}, {"aside", "side", 3}}) {
    lab.create(api::workloads, name,
               fmt::format(R"(
      spec:
        queueName: {}
        priority: {}
        podSets: [{{name: main, count: 1, template: {{spec: {{containers: [{{name: c, resources: {{requests: {{cpu: 1}}}}}}]}}}}}}])",
                           queue, priority));
  }
  route_to(lab, port);

  const std::string whole = lab.expand("v1beta2/clusterqueues/@-main/pendingworkloads");
  const std::string local = lab.expand("v1beta1/namespaces/@/localqueues/main/pendingworkloads");
  const kube::ClusterAccess admin = cluster.access();
  AWAIT(lab,
        line_at(admin, whole) == "high:0:0 aside:1:0 low:2:1" && line_at(admin, local) == "high:0:0 low:2:1");
  CHECK(line_at(admin, whole + "?offset=1&limit=1") == "aside:1:0");
  CHECK(line_at(admin, local + "?offset=1") == "low:2:1");
  CHECK(line_at(admin, whole + "?limit=few") == "400");
  CHECK(line_at(admin, "v1beta2/clusterqueues/absent/pendingworkloads") == "404");

  const std::string space = "--namespace=" + lab.expand("@");
  cluster.kubectl({"create", "serviceaccount", "viewer", space});
  kube::ClusterAccess viewer{.server = admin.server,
                             .authority = admin.authority,
                             .token = cluster.kubectl({"create", "token", "viewer", space})};
  std::erase(viewer.token, '\n');
  CHECK(line_at(viewer, local) == "403");
  cluster.kubectl({"create", "rolebinding", "viewer", space, "--clusterrole=kueuec-pending-workloads-viewer",
                   lab.expand("--serviceaccount=@:viewer")});
  AWAIT(lab, line_at(viewer, local) == "high:0:0 low:2:1");
  CHECK(line_at(viewer, whole) == "403");

  // Only the API server can say who is asking, so even an administrator must go through it.
  kube::ClusterAccess direct = admin;
  direct.server = "https://" + address;
  direct.skip_verification = true;
  CHECK(line_at(direct, whole) == "401");
  direct.client_certificate = direct.client_key = "";
  CHECK(line_at(direct, whole) == "401");

  const int other_port = free_port();
  Process follower({program_path("kueuec"), "run", "--kubeconfig", installation.kubeconfig(),
                    "--leader-elect", "--visibility-address", fmt::format("127.0.0.1:{}", other_port)},
                   cluster.folder() / "follower.log");
  AWAIT(lab, follower.output().contains("stands by"));
  route_to(lab, other_port);
  AWAIT(lab, line_at(admin, whole) == "high:0:0 aside:1:0 low:2:1");
  lab.remove(api::workloads, "running");
  AWAIT(lab, line_at(admin, whole) == "aside:0:0 low:1:0");

  CHECK(lab.stop(SIGTERM) == 0);
  AWAIT(lab, follower.output().contains("has the lead"));
  lab.remove(api::workloads, "high");
  AWAIT(lab, line_at(admin, whole) == "low:0:0");
  CHECK(follower.stop(SIGTERM) == 0);
  const Finished uninstall = shell(cluster.folder(), "kueuec uninstall --kubeconfig kubeconfig");
  CHECK_THAT(uninstall.output + uninstall.messages,
             ContainsSubstring("deleted APIService v1beta2.visibility.kueue.x-k8s.io"));
}

TEST_CASE("`status` shows the tree with its usage and borrowing, and why each head waits") {
  Lab lab;
  lab.add_queue("owner", 3, "{cohortName: @}");
  lab.add_queue("borrower", 1, "{cohortName: @}");
  lab.start();
  lab.submit({"guest", 3, "borrower"});
  AWAIT(lab, lab.runs("guest", 3));
  lab.submit({"host", 2, "owner"});
  AWAIT(lab, lab.waits("host"));
  // It asks no controller.
  CHECK(lab.stop(SIGTERM) == 0);

  const auto status = [&](std::string_view arguments) {
    return shell(lab.cluster().folder(), fmt::format("kueuec status --kubeconfig kubeconfig {}", arguments));
  };
  const Value tree = parse_json(status("--format json").output).value()["tree"];
  const auto entry = [&](std::string_view name) { return controller::entry_named(tree, lab.expand(name)); };
  const auto cpu = [&](std::string_view amounts) {
    return yaml(lab.expand(fmt::format("[{{flavor: @, resource: cpu, {}}}]", amounts)));
  };
  CHECK(entry("@")["resources"] == cpu("nominal: '4', used: '3', borrowed: '0'"));
  CHECK(entry("@-borrower")["resources"] == cpu("nominal: '1', used: '3', borrowed: '2'"));
  CHECK(entry("@-borrower")["parent"].text() == lab.expand("@"));
  CHECK(entry("@-owner")["pending"].integer() == 1);
  const Value head = entry("@-owner")["head"];
  CHECK(head["workload"].text() == lab.expand("@/") + lab.workload_name("host"));
  CHECK(lab.why_waiting("host") == fmt::format("It waits because {}", head["reason"].text()));

  CHECK_THAT(status("").output, ContainsSubstring(std::string(head["reason"].text())));
  const Finished no_table = status("--table-configmap absent/absent");
  CHECK(no_table.status == 2);
  CHECK_THAT(no_table.messages, ContainsSubstring("there is no table in force"));
}

}  // namespace
}  // namespace kueuec::testing
