// Jobs that change their size while they run.

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/owners.h"
#include "tests/controller/all_kinds_lab.h"

namespace kueuec::testing {
namespace {

constexpr const char* elastic =
    "{metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}, spec: {completions: 99}}";

/// The Workloads of a job, from the smallest, as `main:2 replaced, main:3 admitted`.
std::string slices_of(const Lab& lab, std::string_view job) {
  std::vector<std::string> slices;
  for (const Value& workload : lab.workloads() | std::views::values) {
    if (controller_of(workload)["name"].text() != job) continue;
    const std::string end = condition_of(workload, "Finished");
    const char* state = workload["status"]["admission"].is_null() ? "waits" : "holds";
    slices.push_back(
        fmt::format("{} {}", pod_sets_of(workload), end.empty() ? state : end.substr(end.find('/') + 1)));
  }
  std::ranges::sort(slices);
  return slices | std::views::join_with(std::string_view(", ")) | std::ranges::to<std::string>();
}

std::string cpus_in_use(Lab& lab) {
  const Value queue = lab.get(api::cluster_queues, "@-main");
  const auto flavors = queue["status"]["flavorsReservation"].items();
  return flavors.empty() ? "" : std::string(flavors.front()["resources"].items().front()["total"].text());
}

TEST_CASE("an elastic Job grows through a further slice, and shrinks in place, without being stopped") {
  AllKindsLab lab(5);
  lab.submit({"band", 2, "main", elastic});
  lab.submit({"other", 2});
  AWAIT(lab, lab.free_pods("band") == 2 && lab.runs("other", 2));
  const std::vector<std::string> first_pods = lab.pods_named("band");
  // Kubernetes sheds the pods that are not ready first, and otherwise any that were made in the same second.
  lab.set_pods_ready("band", true);
  AWAIT(lab, lab.job("band")["status"]["ready"] == Value(2));

  // The quota has room for the difference, and not for both slices.
  lab.patch(jobs, "band", "spec: {parallelism: 3}");
  AWAIT(lab,
        lab.free_pods("band") == 3 && slices_of(lab, "band") == "main:2 WorkloadSliceReplaced, main:3 holds");
  AWAIT(lab, cpus_in_use(lab) == "5");

  lab.patch(jobs, "band", "spec: {parallelism: 6}");
  AWAIT(lab,
        lab.pods_named("band").size() == 6 && slices_of(lab, "band").ends_with("main:3 holds, main:6 waits"));
  lab.patch(jobs, "band", "spec: {parallelism: 5}");
  AWAIT(lab,
        lab.pods_named("band").size() == 5 && slices_of(lab, "band").ends_with("main:3 holds, main:5 waits"));
  CHECK(lab.history().peak_free_pods() == 5);
  lab.end_pods("other");
  AWAIT(lab, lab.free_pods("band") == 5);
  CHECK(std::ranges::includes(lab.pods_named("band"), first_pods));

  lab.submit({"next", 4});
  lab.patch(jobs, "band", "spec: {parallelism: 1}");
  AWAIT(lab,
        lab.runs("next", 4) && slices_of(lab, "band").starts_with("main:1 holds") && cpus_in_use(lab) == "5");
  CHECK_FALSE(lab.has_event("band", "Stopped"));
}

TEST_CASE("a slice that waits is dropped when its job is preempted, or no longer needs it") {
  AllKindsLab lab(3);
  lab.submit({"band", 2, "main", elastic});
  AWAIT(lab, lab.free_pods("band") == 2);
  lab.set_pods_ready("band", true);
  const std::string first = lab.workload_name("band");
  AWAIT(lab, lab.condition(first, "PodsReady") == "True/Started");
  lab.patch(jobs, "band", "spec: {parallelism: 5}");
  AWAIT(lab, slices_of(lab, "band") == "main:2 holds, main:5 waits" && lab.pods_named("band").size() == 5);
  CHECK(lab.condition(first, "PodsReady") == "True/Started");
  lab.patch(jobs, "band", "spec: {parallelism: 2}");
  AWAIT(lab, slices_of(lab, "band") == "main:2 holds, main:5 OutOfSync");

  lab.patch(jobs, "band", "spec: {parallelism: 4}");
  AWAIT(lab, slices_of(lab, "band").contains("main:4 waits"));
  lab.block("urgent", 3);
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted" &&
                 slices_of(lab, "band") == "main:4 OutOfSync, main:4 waits, main:5 OutOfSync");
  CHECK(lab.job("band")["spec"]["template"]["spec"]["nodeSelector"].is_null());
  lab.remove(api::workloads, "urgent");
  lab.set_quota("main", "nominalQuota: 4");
  AWAIT(lab, lab.free_pods("band") == 4);
}

TEST_CASE("an elastic Job whose later slice is deleted is stopped, and queued again") {
  AllKindsLab lab(3);
  lab.submit({"band", 1, "main", elastic});
  AWAIT(lab, lab.free_pods("band") == 1);
  lab.patch(jobs, "band", "spec: {parallelism: 2}");
  AWAIT(lab, slices_of(lab, "band") == "main:1 WorkloadSliceReplaced, main:2 holds");
  lab.patch(jobs, "band", "spec: {parallelism: 3}");
  AWAIT(lab, slices_of(lab, "band").ends_with("main:2 WorkloadSliceReplaced, main:3 holds"));
  const auto last = std::ranges::find(lab.workloads(), "main:3",
                                      [](const auto& entry) { return pod_sets_of(entry.second); });
  lab.remove(api::workloads, std::string(last->first));
  AWAIT(lab, slices_of(lab, "band") == "main:2 WorkloadSliceReplaced, main:3 holds" &&
                 lab.free_pods("band") == 3 && lab.has_event("band", "Stopped"));
}

TEST_CASE("a RayJob's quota follows the cluster that its autoscaler resizes") {
  AllKindsLab lab(8);
  lab.define_other_kinds();
  lab.patch(api::cluster_queues, "@-main", R"(
    spec:
      resourceGroups:
        - coveredResources: [cpu, memory]
          flavors: [{name: @, resources: [{name: cpu, nominalQuota: 8}, {name: memory, nominalQuota: 1Ti}]}])");
  const Value job = lab.offer(corpus_jobs("rayjob-autoscaling.yaml").front()).body;
  const std::string name(kube::name_of(job));
  AWAIT(lab, !lab.stored(job)["spec"]["suspend"].is_true());

  // As KubeRay would.
  Value cluster = yaml(fmt::format(R"(
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata:
      name: made
      ownerReferences: [{{apiVersion: ray.io/v1, kind: RayJob, name: {}, uid: '{}', controller: true}}])",
                                   name, kube::uid_of(job)));
  cluster.at("spec") = lab.stored(job)["spec"]["rayClusterSpec"];
  REQUIRE(lab.offer(cluster).ok());
  lab.set_status(job, "{jobDeploymentStatus: Running, rayClusterName: made}");
  cluster.at("spec").at("workerGroupSpecs").mutable_items().front().at("replicas") = 3;
  lab.change(cluster, to_json(cluster));
  AWAIT(lab,
        slices_of(lab, name) ==
            "head:1 small-group:1 submitter:1 WorkloadSliceReplaced, head:1 small-group:3 submitter:1 holds");
  CHECK(lab.workloads().size() == 2);
}

}  // namespace
}  // namespace kueuec::testing
