#include "compiler/jobs/requests.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/jobs/workload_object.h"
#include "tests/compiler/loaded.h"

namespace kueuec::testing {
namespace {

std::string job(std::string_view pod, std::string_view spec = "", std::string_view labels = "") {
  return fmt::format(R"(---
apiVersion: batch/v1
kind: Job
metadata: {{name: j, namespace: team, labels: {{kueue.x-k8s.io/queue-name: q, {}}}}}
spec: {{template: {{spec: {{{}}}}}, {}}}
)",
                     labels, pod, spec);
}

WorkloadSpec spec_of(const std::string& manifests) {
  const Loaded loaded = load(manifests);
  REQUIRE(loaded.policy().samples.size() == 1);
  return to_spec(loaded.policy().samples.front(), loaded.policy());
}

std::string show(const Amounts& amounts) {
  std::string text;
  for (const auto& [resource, amount] : amounts)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", resource, show_amount(amount, resource));
  return text;
}

std::string charge(std::string_view pod, const std::string& others = "") {
  return show(spec_of(job(pod) + others).pod_sets.at(0).requests);
}

std::string limit_range(std::string_view space, std::string_view item) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: LimitRange, metadata: {{name: r, namespace: {}}}, spec: {{limits: "
      "[{{{}}}]}}}}\n",
      space, item);
}

std::string resource_settings(std::string_view settings) {
  return fmt::format(
      "---\n{{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: {{{}}}}}\n",
      settings);
}

}  // namespace

TEST_CASE("containers add up before they are rounded, and a limit stands in for a missing request") {
  CHECK(
      charge(
          R"(containers: [{resources: {requests: {cpu: 500m, example.com/nic: 0.5}, limits: {cpu: 4, memory: 1Gi}}},
                               {resources: {requests: {cpu: 1, example.com/nic: 0.5}}}])") ==
      "cpu=1500m example.com/nic=1 memory=1Gi");
}

TEST_CASE("an init container counts with the sidecars that start before it") {
  const auto pod = [](std::string_view first, std::string_view second) {
    return fmt::format("containers: [{{resources: {{requests: {{cpu: 2}}}}}}], initContainers: [{}, {}]",
                       first, second);
  };
  const std::string_view setup = "{resources: {requests: {cpu: 5}}}";
  const std::string_view sidecar = "{restartPolicy: Always, resources: {requests: {cpu: 1}}}";
  CHECK(charge(pod(setup, setup)) == "cpu=5");
  CHECK(charge(pod(setup, sidecar)) == "cpu=5");
  CHECK(charge(pod(sidecar, setup)) == "cpu=6");
  CHECK(charge(pod(sidecar, sidecar)) == "cpu=4");
}

TEST_CASE("a pod's own resources replace its containers' cpu and memory") {
  CHECK(
      charge(
          "resources: {requests: {cpu: 8}}, containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}]") ==
      "cpu=8 memory=1Gi");
}

TEST_CASE("a LimitRange gives defaults and bounds in its own namespace") {
  const std::string_view pod = "containers: [{}, {resources: {requests: {cpu: 3}}}]";
  const std::string_view defaults = "type: Container, defaultRequest: {cpu: 1}, default: {memory: 1Gi}";
  CHECK(charge(pod, limit_range("team", defaults)) == "cpu=4 memory=2Gi");
  CHECK(charge(pod, limit_range("other", defaults)) == "cpu=3");
  CHECK(spec_of(job(pod) + limit_range("team", "type: Container, max: {cpu: 3}")).invalid.empty());
  CHECK(spec_of(job(pod) + limit_range("team", "type: Container, max: {cpu: 2}")).invalid ==
        "a LimitRange allows a container at most 2 cpu");
  CHECK(spec_of(job(pod) + limit_range("team", "type: Pod, min: {cpu: 4}")).invalid ==
        "a LimitRange wants a pod to request at least 4 cpu");
  CHECK(spec_of(job(pod) + limit_range("team", "type: Container, default: {cpu: 2}")).invalid ==
        "a container requests more cpu than its limit");
  CHECK(spec_of(job(std::string(pod) + ", resources: {requests: {cpu: 4}, limits: {cpu: 3}}")).invalid ==
        "a pod requests more cpu than its limit");
}

TEST_CASE("a RuntimeClass adds its overhead unless the pod states one") {
  const std::string runtime =
      "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: "
      "{cpu: 250m}}}\n";
  const std::string pod = "containers: [{resources: {requests: {cpu: 1}}}]";
  CHECK(charge(pod, runtime) == "cpu=1");
  CHECK(charge(pod + ", runtimeClassName: vm", runtime) == "cpu=1250m");
  CHECK(charge(pod + ", runtimeClassName: vm, overhead: {cpu: 1}", runtime) == "cpu=2");
}

TEST_CASE("exclusions and transformations change the charge, and not the room on a node") {
  const std::string_view pod = "containers: [{resources: {requests: {cpu: 2, a.io/slice: 3, b.io/nic: 1}}}]";
  const PodSetSpec excluded =
      spec_of(job(pod) + resource_settings("excludeResourcePrefixes: [b.io]")).pod_sets.at(0);
  CHECK(show(excluded.requests) == "a.io/slice=3 cpu=2");
  CHECK(show(excluded.room_requests()) == "a.io/slice=3 b.io/nic=1 cpu=2");
  CHECK(charge(pod, resource_settings(R"(transformations: [
      {input: a.io/slice, strategy: Replace, outputs: {credits: 5, b.io/nic: 1}},
      {input: b.io/nic, multiplyBy: cpu, outputs: {credits: 10, cpu: -9}}])")) ==
        "b.io/nic=4 cpu=2 credits=35");
}

TEST_CASE("a WorkloadPriorityClass wins over the pod's class, and that over the default") {
  const std::string classes = R"(---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 30}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 20}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
)";
  const std::string_view label = "kueue.x-k8s.io/priority-class: high";
  CHECK(spec_of(job("priorityClassName: high", "", label) + classes).priority == 30);
  CHECK(spec_of(job("priorityClassName: high") + classes).priority == 20);
  CHECK(spec_of(job("") + classes).priority == 10);
  CHECK(spec_of(job("")).priority == 0);
  CHECK(spec_of(job("priorityClassName: system-node-critical")).priority == 2'000'001'000);
  CHECK(spec_of(job("", "", label)).invalid == "its priority class `high` is not defined");
}

TEST_CASE("a Job has as many pods as run at once") {
  CHECK(spec_of(job("")).pod_sets.at(0).count == 1);
  CHECK(spec_of(job("", "parallelism: 4, completions: 9, completionMode: Indexed")).pod_sets.at(0).count ==
        4);
  CHECK(spec_of(job("", "parallelism: 4, completions: 2")).pod_sets.at(0).count == 2);
}

TEST_CASE("fields that admission does not look at are passed over, and slips for the others are not") {
  CHECK(load(job("affinity: {podAffinity: {}, podAntiAffinity: {}}, nodeName: a, containers: [{resizePolicy: "
                 "[]}]"))
            .codes()
            .empty());
  for (const char* pod : {"nodeselector: {a: b}", "toleration: []", "containers: [{resource: {}}]",
                          "containers: [{limits: {cpu: 1}}]", "affinity: {nodeAfinity: {}}"}) {
    INFO(pod);
    CHECK(load(job(pod)).codes() == "error[unknown-field]");
  }
  CHECK(load(job("containers: [{resources: {limits: {cpu: -1}}}]")).codes() == "error[invalid-value]");
}

TEST_CASE("a Workload that is written asks for the same when it is read") {
  const Loaded loaded =
      load(job(R"(nodeSelector: {a: b}, tolerations: [{operator: Exists}], overhead: {cpu: 1},
      initContainers: [{restartPolicy: Always, resources: {limits: {cpu: 1}}}], containers: [{resources: {requests: {cpu: 2}}}])",
               "parallelism: 3"));
  const Workload& sample = loaded.policy().samples.at(0);
  Diagnostics problems;
  const WorkloadObject again = read_workload_object(write_workload_object(sample, Instant{60}), problems);
  CHECK(problems.all().empty());
  CHECK(again.queued == Instant{60});
  CHECK(to_spec(again.workload, loaded.policy()) == to_spec(sample, loaded.policy()));
}

}  // namespace kueuec::testing
