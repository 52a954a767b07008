#include "runtime/controller/scheduler/scheduler_cache.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/driver/manifests.h"
#include "tests/kube/control_plane.h"

namespace kueuec::controller {
namespace {

/// One queue, of one CPU unless it is told otherwise, in which higher priorities preempt lower ones.
class OneCpuQueue : public SchedulerCache {
 public:
  explicit OneCpuQueue(std::int64_t cpus = 1) {
    Policy one_queue;
    Diagnostics diagnostics;
    read_manifest(testing::yaml(R"(
      apiVersion: v1
      kind: List
      items:
        - {apiVersion: &v kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}}
        - {apiVersion: *v, kind: LocalQueue, metadata: {name: q, namespace: ns}, spec: {clusterQueue: q}}
        - apiVersion: *v
          kind: ClusterQueue
          metadata: {name: q}
          spec:
            namespaceSelector: {}
            preemption: {withinClusterQueue: LowerPriority}
            resourceGroups:
              - {coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]})"),
                  Sources(), one_queue, diagnostics);
    REQUIRE_FALSE(diagnostics.has_errors());
    one_queue.queues.front().groups.front().flavors.front().resources.front().nominal.value =
        Quantity::whole(cpus);
    set_policy(link_table({.live = std::move(one_queue)}));
  }

  /// Shows the scheduler cache a Workload of one CPU, and lets it decide.
  void show(const std::string& name, std::int32_t priority, std::optional<Admission> admission = std::nullopt,
            Observation observation = {}) {
    WorkloadObject object = workload(name, 1);
    object.workload.priority = priority;
    object.admission = std::move(admission);
    show(object, std::move(observation));
  }

  void show(const WorkloadObject& object, Observation observation) {
    observation.object = &object;
    observe(object.workload.meta.key(), observation);
    settle();
  }

  /// Its pods take one CPU each.
  static WorkloadObject workload(const std::string& name, std::int32_t pods) {
    const Container container{.requests = {{"cpu", Quantity::whole(1)}}};
    return {.workload = {.meta = {.name = name, .namespace_name = "ns"},
                         .local_queue = Reference{"q"},
                         .pod_sets = {{.count = pods, .pod = {.containers = {container}}}}},
            .uid = name};
  }

  void settle() {
    while (!is_at_rest()) decide(Instant());
  }

  std::optional<Admission> grant(const std::string& name) const { return decision("ns/" + name).grant; }
};

TEST_CASE("of two slices exactly one is counted, whatever becomes of the later one's grant") {
  OneCpuQueue scheduler(4);
  const auto used = [&] { return scheduler.engine().usage("q", "f", "cpu").units() / 1000; };
  WorkloadObject small = OneCpuQueue::workload("small", 2);
  scheduler.show(small, {});
  small.admission = scheduler.grant("small");
  scheduler.show(small, {.is_running = true});

  WorkloadObject large = OneCpuQueue::workload("large", 3);
  large.replaces = "ns/small";
  scheduler.show(large, {.predecessor = &small});
  REQUIRE(scheduler.grant("large"));
  scheduler.show(small, {.is_running = true});
  CHECK(used() == 3);

  SECTION("it is refused") {
    scheduler.revoke("ns/large");
    CHECK(used() == 2);
  }
  SECTION("the slice is deleted first") {
    scheduler.observe("ns/large", {});
    CHECK(used() == 2);
  }
  SECTION("it is written") {
    large.admission = scheduler.grant("large");
    scheduler.show(large, {});
    scheduler.observe("ns/small", {});
    CHECK(used() == 3);
    scheduler.observe("ns/large", {});
    CHECK(used() == 0);
  }
}

TEST_CASE("a grant holds its quota for as long as its write could succeed") {
  OneCpuQueue scheduler;
  scheduler.show("a", 0);
  scheduler.show("b", 0);
  scheduler.show("a", 0, std::nullopt, {.is_blocked = true});
  CHECK(scheduler.grant("a"));
  CHECK_FALSE(scheduler.grant("b"));

  SECTION("until the Workload changes") { scheduler.show("a", 0, std::nullopt, {.is_withdrawn = true}); }
  SECTION("until the write is refused") {
    scheduler.revoke("ns/a");
    scheduler.settle();
  }
  CHECK_FALSE(scheduler.grant("a"));
  CHECK(scheduler.grant("b"));
}

TEST_CASE("a reservation that is taken from under a running job counts until the job stops") {
  OneCpuQueue scheduler;
  scheduler.show("a", 0);
  scheduler.show("a", 0, scheduler.grant("a"));
  scheduler.show("b", 0);
  scheduler.observe("ns/a", {.is_running = true});
  scheduler.settle();
  CHECK_FALSE(scheduler.grant("b"));
  scheduler.observe("ns/a", {});
  scheduler.settle();
  CHECK(scheduler.grant("b"));
}

TEST_CASE("each further round of a preemption loop takes twice as long") {
  OneCpuQueue scheduler;
  scheduler.show("victim", 0);
  for (const std::int64_t delay : {0, 1, 2, 4}) {
    scheduler.show("victim", 0, scheduler.grant("victim"));
    scheduler.show("bully", 1);
    const SchedulerDecision decision = scheduler.decision("ns/victim");
    CHECK(decision.eviction.value().preemption == PreemptionReason::InQueue);
    CHECK(decision.release_at.unix_seconds == delay);
    scheduler.show("victim", 0);
    scheduler.show("bully", 1, std::nullopt, {.is_withdrawn = true});
  }
}

}  // namespace
}  // namespace kueuec::controller
