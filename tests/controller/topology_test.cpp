// Placement by topology, with the real scheduler. No kubelet runs, so a pod is only bound.

#include <set>

#include <fmt/format.h>

#include "tests/controller/all_kinds_lab.h"
#include "tests/controller/autoscaler.h"

namespace kueuec::testing {
namespace {

/// Blocks of racks of four nodes, each with four CPUs. A node is called `@-BLOCK-RACK-HOST`.
struct RackLab : AllKindsLab {
  RackLab(int blocks, int racks) : AllKindsLab(1000) {
    for (int index = 0; index < blocks * racks * 4; ++index)
      add_node(index / 4 / racks, index / 4 % racks, index % 4);
    // The queue is inactive between these two changes, which shows when the controller has taken in both.
    const auto activity = [&] { return condition_of(get(api::cluster_queues, "@-main"), "Active"); };
    AWAIT(*this, activity() == "True/Ready");
    patch(api::flavors, "@", "spec: {topologyName: @}");
    AWAIT(*this, activity().starts_with("False"));
    create(api::topologies, "@",
           "spec: {levels: [{nodeLabel: block}, {nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}");
    AWAIT(*this, activity() == "True/Ready");
  }

  void add_node(int block, int rack, int host) {
    const std::string name = fmt::format("@-{}-{}-{}", block, rack, host);
    create(api::nodes, name,
           fmt::format(R"(
      metadata: {{labels: {{pool: @, block: b{0}, rack: r{0}-{1}, kubernetes.io/hostname: {2}}}}}
      status:
        capacity: {{cpu: 4, pods: 110}}
        allocatable: {{cpu: 4, pods: 110}}
        conditions: [{{type: Ready, status: 'True'}}])",
                       block, rack, name));
    // The node controller would take away the taint that a new node gets.
    patch(api::nodes, name, "spec: {taints: null}");
  }

  /// An Indexed Job of pods that take two CPUs each.
  void submit_ranked(const std::string& name, int pods, std::string_view annotations) {
    submit({name, pods, "main",
            fmt::format(R"(
      spec:
        completionMode: Indexed
        completions: {}
        backoffLimit: 99
        backoffLimitPerIndex: 9
        template:
          metadata: {{annotations: {{{}}}}}
          spec: {{containers: [{{name: main, image: none, resources: {{requests: {{cpu: 2}}}}}}]}})",
                        pods, annotations)});
  }

  /// Of the pods that are bound, in the order of their names.
  std::vector<std::string> nodes_of(std::string_view prefix) const {
    std::vector<std::string> nodes;
    for (const std::string& name : pods_named(prefix)) {
      if (const Value& node = pod(name)["spec"]["nodeName"]; !node.is_null()) nodes.emplace_back(node.text());
    }
    return nodes;
  }

  std::size_t racks_of(std::string_view prefix) const {
    std::set<std::string> racks;
    for (const std::string& node : nodes_of(prefix)) racks.insert(node.substr(0, node.rfind('-')));
    return racks.size();
  }

  /// As the pod garbage collector would, once their node is gone.
  void fail_pods_on(const std::string& node) {
    for (const std::string& name : pods_named("")) {
      if (pod(name)["spec"]["nodeName"].text() == node) set_phase(name, "Failed");
    }
  }
};

constexpr std::string_view in_one_rack = "kueue.x-k8s.io/podset-required-topology: rack";

TEST_CASE(
    "among 64 nodes, a Job that requires a rack is bound in one by rank, and a failed node is replaced") {
  RackLab lab(4, 4);
  // With these, no rack of the first block has room.
  for (int rack = 0; rack < 4; ++rack) {
    for (int host = 0; host < 2; ++host)
      lab.submit_pod({.name = fmt::format("lodger-{}-{}", rack, host),
                      .queue = "",
                      .changes = fmt::format("spec: {{nodeName: @-0-{}-{}, containers: [{{name: c, image: "
                                             "none, resources: {{requests: {{cpu: 3}}}}}}]}}",
                                             rack, host)});
  }
  lab.submit_ranked("train", 6, in_one_rack);
  AWAIT(lab, lab.nodes_of("train").size() == 6);
  const std::vector<std::string> before = lab.nodes_of("train");
  CHECK(lab.racks_of("train") == 1);
  CHECK(std::ranges::is_sorted(before));
  CHECK_FALSE(before.front().starts_with(lab.expand("@-0-")));

  lab.submit_ranked("wide", 9, in_one_rack);
  AWAIT(lab, lab.waits("wide"));

  const std::string& failed = before[2];
  lab.patch_status(api::nodes, failed, "status: {conditions: [{type: Ready, status: Unknown}]}");
  lab.fail_pods_on(failed);
  AWAIT(lab, lab.nodes_of("train").size() == 6 && !std::ranges::contains(lab.nodes_of("train"), failed));
  const std::vector<std::string> after = lab.nodes_of("train");
  CHECK(lab.racks_of("train") == 1);
  CHECK(after[2] == after[3]);
  CHECK(after[4] == before[4]);
  CHECK(lab.condition("train", "Evicted").empty());
  CHECK(lab.workload("train")["status"]["unhealthyNodes"].is_null());

  // Now its rack has no node to spare.
  lab.remove(api::nodes, before[0]);
  AWAIT(lab, lab.has_event(lab.workload_name("train"), "EvictedDueToNodeFailures") &&
                 lab.condition("train", "Evicted") == "False/QuotaReserved");
  CHECK_FALSE(to_json(lab.workload("train")["status"]["admission"]).contains(before[4]));
}

TEST_CASE("a Job that must have its nodes provisioned is placed on them once they exist") {
  RackLab lab(1, 1);
  lab.define_other_kinds();
  const Autoscaler autoscaler(
      lab, ", podSetUpdates: {nodeSelector: [{key: block, valueFromProvisioningClassDetail: Block}]}");
  const auto delay = [&] {
    return lab.workload("train")["status"]["admission"]["podSetAssignments"]
        .items()
        .front()["delayedTopologyRequest"];
  };
  lab.submit_ranked("train", 4, in_one_rack);
  autoscaler.say("train", "Provisioned");
  AWAIT(lab, lab.has_logged("waits for room on the nodes"));
  CHECK(delay().text() == "Pending");
  CHECK_FALSE(lab.condition("train", "Admitted").starts_with("True"));

  for (int host = 0; host < 2; ++host) lab.add_node(1, 0, host);
  AWAIT(lab, lab.nodes_of("train").size() == 4);
  CHECK(delay().text() == "Ready");
  for (const std::string& node : lab.nodes_of("train")) CHECK(node.starts_with(lab.expand("@-1-0-")));
}

TEST_CASE("a pod that was sent to a node which is then tainted is failed, and its successor goes elsewhere") {
  RackLab lab(1, 1);
  // No scheduler binds these.
  lab.submit({"job", 1, "main", R"(
    spec:
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: TerminatedByKueue}]}]}
      template: {spec: {schedulerName: none}})"});
  AWAIT(lab, lab.free_pods("job") == 1);
  const std::string first = lab.pods_named("job").front();
  const std::string node(lab.pod(first)["spec"]["nodeSelector"]["kubernetes.io/hostname"].text());
  lab.patch(api::nodes, node, "spec: {taints: [{key: repair, effect: NoSchedule}]}");
  AWAIT(lab, condition_of(lab.pod(first), "TerminatedByKueue") == "True/UnschedulableOnAssignedNode");
  AWAIT(lab, lab.free_pods("job") == 1);
  CHECK(lab.pod(lab.pods_named("job").front())["spec"]["nodeSelector"]["kubernetes.io/hostname"].text() !=
        node);
}

TEST_CASE("a pod group is placed by its ranks, and a node that comes later makes room for another") {
  RackLab lab(1, 2);
  const auto submit_group = [&](const std::string& group, int size) {
    // Backwards, so that the order of arrival is not that of rank.
    for (int rank = size - 1; rank >= 0; --rank) {
      lab.submit_pod({fmt::format("{}-{}", group, rank), group, size, "main",
                      fmt::format(R"(
        metadata: {{labels: {{kueue.x-k8s.io/pod-group-pod-index: '{}'}}, annotations: {{{}}}}}
        spec: {{containers: [{{name: main, image: none, resources: {{requests: {{cpu: 4}}}}}}]}})",
                                  rank, in_one_rack)});
    }
  };
  submit_group("small", 3);
  submit_group("large", 5);
  AWAIT(lab, lab.nodes_of("small").size() == 3 && !lab.why_waiting("large").empty());
  CHECK(lab.racks_of("small") == 1);
  CHECK(std::ranges::is_sorted(lab.nodes_of("small")));
  lab.add_node(0, 1, 4);
  AWAIT(lab, lab.nodes_of("large").size() == 5);
  CHECK(lab.racks_of("large") == 1);
}

}  // namespace
}  // namespace kueuec::testing
