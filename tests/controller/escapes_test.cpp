// Under the default settings, no work gets past its quota.

#include <csignal>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/controller/installed.h"
#include "tests/kube/proxy.h"

namespace kueuec::testing {
namespace {

using kube::Client;

TEST_CASE("a controller that is started by hand takes the Lease, and a second stands by") {
  const ControlPlane cluster;
  cluster.install(crds_under_test());
  const Scratch scratch;
  const std::vector<std::string> command{program_path("kueuec"), "run", "--kubeconfig", cluster.kubeconfig()};
  Api api(cluster.access());
  const Process first(command, scratch.path() / "first");
  REQUIRE(eventually(api.loop(), [&] { return first.output().contains("the policy has"); }));
  const Process second(command, scratch.path() / "second");
  REQUIRE(eventually(api.loop(), [&] { return second.output().contains("stands by"); }));
  CHECK_FALSE(second.output().contains("the policy has"));
}

TEST_CASE("a kind whose CRD arrives after the installation is queued") {
  InstalledLab lab;
  lab.add_queue("main", 1);
  constexpr kube::Resource job_sets{"jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet"};
  define_without_schema(lab.cluster(), job_sets);
  lab.create(job_sets, "large", R"(
    metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      replicatedJobs:
        - name: main
          replicas: 2
          template: {spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}})");
  CHECK(lab.get(job_sets, "large")["spec"]["suspend"].is_true());
  AWAIT(lab, !lab.why_waiting("large").empty());
  lab.remove(job_sets, "large");
}

TEST_CASE(
    "under the permissions of an installation for Jobs alone, the default kinds do not keep Jobs waiting") {
  Lab lab;
  lab.add_queue("main", 1);
  Replica replica(lab.installation_for({.configuration = std::string(with_pods)}), {});
  replica.expect_to_be_forbidden();
  lab.submit({"job"});
  AWAIT(lab, lab.runs("job", 1));
  CHECK(replica.log().contains("rayjobs.ray.io are left alone"));
}

TEST_CASE("a kind that cannot be listed holds up no other") {
  Lab lab;
  lab.add_queue("main", 1);
  Proxy proxy(lab.installation_for({}).access());
  proxy.set_rule([](const Proxy::Request& request) {
    return request.target.contains("/rayjobs") ? Proxy::Treatment::Fail : Proxy::Treatment::Pass;
  });
  lab.start({.kubeconfig = proxy.kubeconfig()});
  lab.submit({"job"});
  AWAIT(lab, lab.runs("job", 1));
}

TEST_CASE("a pod is gated in a managed namespace that the controller has not seen yet") {
  Lab lab;
  Launch launch{.configuration = fmt::format(
                    "{}\nmanagedJobsNamespaceSelector: {{matchLabels: {{queued: @}}}}", with_pods)};
  Proxy proxy(lab.installation_for(launch).access());
  proxy.set_rule([](const Proxy::Request& request) {
    return request.target.contains("/namespaces?watch") ? Proxy::Treatment::Mute : Proxy::Treatment::Pass;
  });
  launch.kubeconfig = proxy.kubeconfig();
  lab.start(launch);
  lab.submit_pod({"before"});
  lab.patch(api::namespaces, "@", "metadata: {labels: {queued: @}}");
  lab.submit_pod({"after"});
  CHECK(lab.free_pods("before") == 1);
  CHECK(lab.free_pods("after") == 0);
}

TEST_CASE("a pod is left to its owner only if that is queued, whatever the pod says") {
  Lab lab;
  lab.add_queue("main", 2);
  lab.start({.configuration = std::string(with_pods)});
  lab.submit({"free", 1, ""});
  lab.submit(
      {"queued", 1, "main", "spec: {template: {metadata: {labels: {kueue.x-k8s.io/queue-name: main}}}}"});
  AWAIT(lab, lab.runs("queued", 1));
  CHECK(lab.free_pods("queued") == 1);
  lab.create(api::config_maps, "anything", "{}");

  Value impostor = lab.job("queued");
  impostor.at("metadata").at("uid") = "00000000-0000-4000-8000-000000000000";
  int count = 0;
  for (const Value& owner : {lab.get(api::config_maps, "anything"), lab.job("free"), impostor}) {
    Value pod = kube::new_object(api::pods, lab.expand("@"), fmt::format("pod{}", ++count));
    merge(pod, yaml(R"(
      metadata:
        labels: {kueue.x-k8s.io/queue-name: main}
        annotations: {kueue.x-k8s.io/workload: any}
      spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 9}}}]})"));
    pod.at("metadata").at("ownerReferences") = Value::Array{kube::controller_reference(owner)};
    CAPTURE(count);
    CHECK_FALSE(lab.api().must(&Client::create, api::pods, pod)["spec"]["schedulingGates"].is_null());
  }
  AWAIT(lab, !lab.why_waiting("pod1").empty());
}

TEST_CASE("a Job that somebody resumes before its admission stays suspended") {
  InstalledLab lab;
  lab.add_queue("main", 1);
  lab.submit({"large", 2});
  Value change = kube::new_object(jobs, lab.expand("@"), "large");
  change.at("spec").at("suspend") = false;
  CHECK(lab.api().must(&Client::patch, jobs, change)["spec"]["suspend"].is_true());
}

TEST_CASE("a part of a job does not run while the whole waits") {
  InstalledLab lab;
  lab.add_queue("main", 1);
  lab.submit({"whole", 2});
  Value part = lab.job_manifest({"part", 1, "", "spec: {suspend: false}"});
  part.at("metadata").at("ownerReferences") = Value::Array{kube::controller_reference(lab.job("whole"))};
  lab.api().must(&Client::create, jobs, part);
  AWAIT(lab, lab.job("part")["spec"]["suspend"].is_true());
  CHECK(lab.workload("part").is_null());
}

TEST_CASE("quota that a victim still holds is not given to those who were served after its preemptor") {
  Lab lab;
  lab.add_queue("owner", 3, "{cohortName: @, preemption: {reclaimWithinCohort: Any}}");
  lab.add_queue("borrower", 0, "{cohortName: @}");
  for (const char* name : {"left", "right"}) lab.add_queue(name, 2, "{cohortName: @}");
  lab.start();
  lab.block("victim", 5, "borrower", /*priority=*/0);
  AWAIT(lab, lab.condition("victim", "Admitted") == "True/Admitted");

  // All three are then heads in one cycle, and either of the last two fits in what is free.
  lab.stop(SIGTERM);
  lab.block("preemptor", 3, "owner");
  for (const char* name : {"left", "right"}) lab.block(name, 2, name, /*priority=*/0);
  lab.start();
  const auto admitted = [&] {
    return std::ranges::count_if(std::array{"preemptor", "left", "right"}, [&](const char* name) {
      return lab.condition(name, "Admitted") == "True/Admitted";
    });
  };
  AWAIT(lab, admitted() > 0 && !lab.why_waiting("preemptor").empty());
  lab.remove(api::workloads, "victim");
  AWAIT(lab, admitted() == 3);
  CHECK(lab.peak_reserved_pods() == 7);
}

TEST_CASE("a container with only limits is charged those, and not a LimitRange's default") {
  InstalledLab lab;
  lab.create(api::limit_ranges, "small", "spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}");
  lab.add_queue("main", 4);
  AWAIT(lab, condition_of(lab.get(api::local_queues, "main"), "Active") == "True/Ready");
  const std::string limited =
      "spec: {template: {spec: {containers: [{name: c, image: none, resources: {limits: {cpu: 3}}}]}}}";
  lab.submit({"first", 1, "main", limited});
  AWAIT(lab, lab.runs("first", 1));
  CHECK(lab.pod(lab.pods_named("first").front())["spec"]["containers"]
            .items()
            .front()["resources"]["requests"]["cpu"] == "3");
  lab.submit({"second", 1, "main", limited});
  AWAIT(lab, lab.waits("second"));
}

}  // namespace
}  // namespace kueuec::testing
