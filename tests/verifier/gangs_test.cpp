// Admitted must mean that all its pods can run.

#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/job_manifests.h"
#include "tests/verifier/verified.h"
#include "verifier/context/bin_packing.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view two_nodes =
    R"(nodes n { count = 2; allocatable = { cpu: 32, "nvidia.com/gpu": 8 } })";

/// The verdict of `unschedulable`, and the end of its story.
std::string fit_of_job(const std::string& objects, std::string_view nodes = two_nodes) {
  const Verified verified(fmt::format("{}{}\n", team_policy, nodes), objects);
  const verifier::Result* result = verified.find(Check::Unschedulable, "team/train");
  if (result == nullptr) return "none";
  return fmt::format("{}{}", spell(result->verdict()),
                     result->story.empty() ? "" : ": " + result->story.back());
}

TEST_CASE("all the pods of a pod set must fit at once") {
  CHECK(fit_of_job(batch_job(4, "nvidia.com/gpu: 4")) == "proved");
  CHECK(fit_of_job(batch_job(3, "nvidia.com/gpu: 5")) ==
        "violated: It holds quota, but the nodes hold only 2 of its 3 pods at once.");
  CHECK(fit_of_job(batch_job(3, "cpu: 1"), "nodes n { allocatable = { cpu: 32, pods: 2 } }")
            .contains("only 2 of its 3"));
}

TEST_CASE("the pod sets of a job must fit together") {
  CHECK(fit_of_job(job_set_of(2, "nvidia.com/gpu: 3", 2, "nvidia.com/gpu: 5")) == "proved");
  CHECK(fit_of_job(job_set_of(1, "nvidia.com/gpu: 4", 2, "nvidia.com/gpu: 5"))
            .contains("do not fit on the nodes together"));
}

TEST_CASE("pods that keep each other off a node are not proved to fit") {
  const char* apart =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
      "kubernetes.io/hostname}]}}";
  CHECK(fit_of_job(batch_job(3, "cpu: 1", "team", apart)) == "unknown");
  CHECK(fit_of_job(batch_job(1, "cpu: 1", "team", apart)) == "proved");
  const char* together =
      "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}";
  CHECK(fit_of_job(batch_job(1, "cpu: 1", "team", together)) == "unknown");
  CHECK(fit_of_job(batch_job(
            3, "cpu: 1", "team",
            "hostNetwork: true, initContainers: [{name: i, ports: [{containerPort: 29500}]}]")) == "unknown");
}

TEST_CASE("a pod that will request its limits is not proved to fit by a LimitRange's default") {
  const std::string defaults =
      "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: d, namespace: team}, spec: {limits: [{type: "
      "Container, defaultRequest: {cpu: 100m}}]}}\n";
  CHECK(fit_of_job(batch_job(1, "cpu: 48") + defaults) == "unknown");
  CHECK(fit_of_job(batch_job(1, "nvidia.com/gpu: 1") + defaults) == "proved");
}

TEST_CASE("pods that are placed by rack alone are not proved to fit") {
  const Verified verified(R"(topology t { levels = ["rack"] }
    flavor f { labels = { pool: "gpu" }; topology = t }
    nodes a { count = 3; labels = { pool: "gpu", rack: "a" }; allocatable = { "nvidia.com/gpu": 4 } }
    nodes b { count = 3; labels = { pool: "gpu", rack: "b" }; allocatable = { "nvidia.com/gpu": 4 } }
    queue team { namespaces = ["team"]; quota f { "nvidia.com/gpu" = 24 } })",
                          batch_job(4, "nvidia.com/gpu: 3"));
  CHECK(verified.result(Check::Unschedulable, "team/train").verdict() == verifier::Verdict::Unknown);
}

TEST_CASE("DaemonSets and other lasting pods take their room first") {
  const auto daemon_set = [](std::string_view more) {
    return fmt::format(
        "---\n{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: agent}}, spec: {{template: {}}}}}\n",
        template_asking("cpu: 2", more));
  };
  const auto pod = [](std::string_view metadata, std::string_view more) {
    return fmt::format(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p, {}}}, spec: {{nodeName: gpu-0, containers: "
        "[{{name: c, resources: {{requests: {{cpu: 2}}}}}}], {}}}}}\n",
        metadata, more);
  };
  const auto on_node = [](const std::string& objects) {
    return fit_of_job(
        "{apiVersion: v1, kind: Node, metadata: {name: gpu-0}, status: {allocatable: {cpu: 32}}}\n" + objects,
        "");
  };
  CHECK(
      fit_of_job(batch_job(1, "cpu: 31") + daemon_set("")).contains("has pods of its own that leave 30 cpu"));
  CHECK(fit_of_job(batch_job(1, "cpu: 31") + daemon_set("nodeSelector: {kubernetes.io/os: windows}")) ==
        "proved");
  CHECK(fit_of_job(batch_job(1, "cpu: 31") + daemon_set("nodeSelector: {kubernetes.io/os: linux}"))
            .starts_with("violated"));
  CHECK(fit_of_job(batch_job(1, "cpu: 1") + daemon_set(""), "nodes n { allocatable = { cpu: 1 } }") ==
        "proved");
  CHECK(on_node(batch_job(1, "cpu: 31") + pod("", "")).starts_with("violated"));
  CHECK(on_node(batch_job(1, "cpu: 31") + pod("", "restartPolicy: Never")) == "proved");
  CHECK(on_node(batch_job(1, "cpu: 30") + daemon_set("") +
                pod("ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]", "")) == "proved");
}

TEST_CASE("a ResourceQuota can refuse the pods of an admitted job, with or without nodes") {
  const auto under = [](std::string_view spec, std::string_view nodes = "") {
    return fit_of_job(batch_job(2, "nvidia.com/gpu: 4") +
                          fmt::format("---\n{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: cap, "
                                      "namespace: team}}, spec: {{{}}}}}",
                                      spec),
                      nodes);
  };
  CHECK(under("hard: {requests.nvidia.com/gpu: 8, services: 0}") == "none");
  CHECK(under("hard: {requests.nvidia.com/gpu: 8}", two_nodes) == "proved");
  CHECK(under("hard: {requests.nvidia.com/gpu: 4}")
            .contains("`team/cap` allows 4 of `requests.nvidia.com/gpu`, and its pods take 8"));
  CHECK(under("hard: {pods: 1}", R"(nodes n { allocatable = { "nvidia.com/gpu": 1 } })")
            .contains("ResourceQuota"));
  CHECK(under("hard: {pods: many}", two_nodes) == "proved");
  CHECK(under("hard: {pods: 1}").starts_with("violated"));
  CHECK(under("hard: {limits.memory: 1Ti}").contains("needs every container to state `limits.memory`"));
  CHECK(under("hard: {pods: 1}, scopes: [BestEffort]", two_nodes) == "unknown");
}

TEST_CASE("flavors that disagree on a label need no nodes to be found") {
  const Verified verified(R"(flavor general { labels = { pool: "general" } }
    flavor a100 { labels = { pool: "a100" } }
    queue team { namespaces = ["team"]; quota general { cpu = 8 }; quota a100 { "nvidia.com/gpu" = 8 } })",
                          batch_job(1, "cpu: 1, nvidia.com/gpu: 1"));
  CHECK(verified.result(Check::Unschedulable, "team/train").message.contains("disagree on the label `pool`"));
}

TEST_CASE("quota above the nodes is an error even where a topology keeps them safe") {
  const auto excess_at = [](std::string_view quota) {
    const Verified verified(fmt::format(R"(topology t {{ levels = ["kubernetes.io/hostname"] }}
      flavor f {{ labels = {{ pool: "gpu" }}; topology = t }}
      nodes n {{ count = 3; labels = f.labels; allocatable = {{ "nvidia.com/gpu": 8 }} }}
      nodes spot {{ labels = f.labels; taints = ["spot:NoSchedule"]; allocatable = {{ "nvidia.com/gpu": 8 }} }}
      cohort c {{ namespaces = all; queue a {{ quota f {{ "nvidia.com/gpu" = 16 }} }}; queue b {{ quota f {{ "nvidia.com/gpu" = {} }} }} }})",
                                        quota),
                            "", {.checks = {Check::OverCommit}});
    CHECK(verified.answer(Check::OverCommit, "f") == "proved");
    return verified.report().has_error(verifier::Verdict::Violated);
  };
  CHECK_FALSE(excess_at("16"));
  CHECK(excess_at("17"));
  CHECK_FALSE(excess_at("unlimited"));
}

/// Tries every node for every pod.
bool packs_somehow(std::vector<std::array<int, 2>> pods, std::vector<std::array<int, 2>>& room) {
  if (pods.empty()) return true;
  const std::array<int, 2> pod = pods.back();
  pods.pop_back();
  return std::ranges::any_of(room, [&](std::array<int, 2>& node) {
    if (node[0] < pod[0] || node[1] < pod[1]) return false;
    const std::array<int, 2> before = std::exchange(node, {node[0] - pod[0], node[1] - pod[1]});
    const bool fits = packs_somehow(pods, room);
    node = before;
    return fits;
  });
}

TEST_CASE("packing agrees with trying every placement") {
  smt::SolverCache solver_cache;
  int packed = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
    std::vector<NodePool> pools(2);
    std::vector<std::array<int, 2>> room;
    for (NodePool& pool : pools) {
      const std::array size{4 + up_to(6), 4 + up_to(6)};
      pool = {.count = up_to(2),
              .allocatable = {{"a", Quantity::whole(size[0])}, {"b", Quantity::whole(size[1])}}};
      room.insert(room.end(), pool.count, size);
    }
    std::vector<verifier::PodGroup> groups(3);
    std::vector<std::array<int, 2>> pods;
    for (verifier::PodGroup& group : groups) {
      const std::array size{up_to(5), up_to(5)};
      group = {up_to(3), {{"a", Amount(size[0])}, {"b", Amount(size[1])}}, {&pools.front(), &pools.back()}};
      pods.insert(pods.end(), group.count, size);
    }
    CAPTURE(seed);
    const bool fits = packs_somehow(pods, room);
    CHECK(can_pack(groups, solver_cache) == (fits ? smt::Answer::Possible : smt::Answer::Impossible));
    packed += fits ? 1 : 0;
  }
  CHECK(packed > 50);
  CHECK(packed < 350);
}

}  // namespace
}  // namespace kueuec::testing
