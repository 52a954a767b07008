// Why a workload waits.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/engine/rig.h"

namespace kueuec::testing {
namespace {

using Cause = Explanation::Cause;

TEST_CASE("what keeps a workload from being tried is named, with its line") {
  Rig rig(R"(queue held { namespaces = ["held"]; quota f { gpu = 1 }
      stop = Hold
    }
    queue picky { local-queues = ["picky/picky"]; quota f { gpu = 1 }
      namespaces = { tier: "gold" }
    }
    queue cpus { namespaces = ["cpus"]
      quota f { cpu = 1 }
    }
    queue strict { namespaces = ["strict"]; quota f { gpu = 1 }
      strategy = StrictFIFO
    })",
          R"(
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: paused, name: paused}
spec:
  clusterQueue: strict
  stopPolicy: Hold
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: lost, name: lost}
spec:
  clusterQueue: elsewhere
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: broken, name: broken}
spec: {clusterQueue: broken}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: broken}
spec:
  resourceGroups:
  - coveredResources: [gpu]
    flavors:
    - name: missing
      resources: [{name: gpu, nominalQuota: 1}]
)");
  const auto [key, cause, line] = GENERATE(table<std::string, Cause, std::string>({
      {"nowhere/x", Cause::NoLocalQueue, ""},
      {"paused/x", Cause::LocalQueueStopped, "stopPolicy: Hold"},
      {"lost/x", Cause::NoQueue, "clusterQueue: elsewhere"},
      {"held/x", Cause::QueueStopped, "stop = Hold"},
      {"broken/x", Cause::QueueInactive, "- name: missing"},
      {"picky/x", Cause::NamespaceNotSelected, R"(namespaces = { tier: "gold" })"},
      {"cpus/x", Cause::UncoveredResource, "quota f { cpu = 1 }"},
      {"strict/x", Cause::BehindHead, "strategy = StrictFIFO"},
  }));
  CAPTURE(key);
  CHECK(admitted(rig.run({job("strict/head", 2), job(key, 1)})).empty());
  const Explanation explanation = rig.explain(key);
  CHECK(explanation.cause == cause);
  CHECK((explanation.span.is_known() ? rig.line_at(explanation.span) : "") == line);
}

TEST_CASE("a workload that is invalid says so, and one that is not held up says nothing") {
  Rig rig(R"(queue a { namespaces = ["a"]; quota f { gpu = 1 } })");
  WorkloadSpec invalid = job("a/invalid", 1);
  invalid.invalid = "it asks for the moon";
  rig.submit({invalid, job("a/fine", 1)});
  CHECK(rig.explain("a/fine").cause == Cause::None);
  CHECK(admitted(rig.run()) == Names{"a/fine"});
  CHECK(rig.explain("a/fine").cause == Cause::None);
  CHECK(rig.explain("a/invalid").cause == Cause::Invalid);
  CHECK(rig.explain("a/invalid").str() == "it asks for the moon");
}

TEST_CASE("each flavor that was tried says what was short, by how much, and under which rule") {
  Rig rig(R"(flavor tainted { taints = ["spot:NoSchedule"] }
    flavor capped
    flavor lent
    cohort all { quota capped { gpu = 50 }; quota lent { gpu = 3 }
      queue a { namespaces = ["a"]
        quota f { gpu = 8 }
        quota tainted { gpu = 8 }
        quota capped { gpu = 1 borrow 2 }
        quota lent { gpu = 2 }
        preempt own when victim.priority < workload.priority
      }
      queue b { namespaces = ["b"]; quota lent { gpu = 0 } }
    })");
  rig.run({job("a/running", 7), job("b/borrower", 1)});
  rig.run({job("a/x", 5)});
  const Explanation explanation = rig.explain("a/x");
  CHECK(explanation.cause == Cause::NoFlavor);
  REQUIRE(explanation.attempts.size() == 4);

  const Shortage full = explanation.attempts[0].shortages.at(0);
  CHECK(explanation.attempts[0].flavor == "f");
  CHECK(full.kind == Shortage::Kind::NoVictims);
  CHECK(full.resource == "gpu");
  CHECK(full.requested == Amount(5));
  CHECK(full.available == Amount(1));
  CHECK(full.missing() == Amount(4));
  CHECK(rig.line_at(full.quota) == "quota f { gpu = 8 }");
  CHECK(rig.line_at(full.rules.at(0)) == "preempt own when victim.priority < workload.priority");

  CHECK(explanation.attempts[1].unsuitable.contains("spot:NoSchedule"));
  CHECK(rig.line_at(explanation.attempts[1].span).starts_with("flavor tainted"));

  const Shortage capped = explanation.attempts[2].shortages.at(0);
  CHECK(capped.kind == Shortage::Kind::AboveCeiling);
  CHECK(capped.potential_available == Amount(3));
  CHECK(capped.missing() == Amount(2));
  CHECK(rig.line_at(capped.quota) == "quota capped { gpu = 1 borrow 2 }");

  CHECK(explanation.attempts[3].shortages.at(0).kind == Shortage::Kind::MustBorrow);
  CHECK(describe(explanation.attempts[3]) == "on `lent`, it needs 5 gpu and 4 is free to borrow");

  rig.submit({job("a/urgent", 8, 1)});
  rig.cycle();
  CHECK(rig.explain("a/urgent").cause == Cause::WaitsForVictims);
  CHECK(rig.explain("a/urgent").attempts.at(0).shortages.at(0).kind == Shortage::Kind::Preemptable);
}

TEST_CASE("a lack of room on nodes is told from a lack of quota") {
  Rig rig(R"(flavor t { labels = { rack: "r" }; topology = hall }
    nodes host { labels = t.labels; allocatable = { gpu: 4 } }
    queue a { namespaces = ["a"]; quota t { gpu = 100 } })",
          hall);
  rig.run({job("a/running", 3), job("a/later", 2), job("a/never", 5)});
  CHECK(rig.explain("a/later").cause == Cause::NoRoomOnNodes);
  CHECK(rig.explain("a/later").summary.contains("no room left"));
  CHECK(rig.explain("a/never").summary.contains("even without any workload"));
}

TEST_CASE("a workload that would fit says who is in its way") {
  Rig rig(R"(cohort all {
    queue a { namespaces = ["a"]; strategy = StrictFIFO; quota f { gpu = 4 } }
    queue b { namespaces = ["b"]; quota f { gpu = 0 } } })");
  rig.run({job("b/running", 2)});
  CHECK(admitted(rig.run({job("a/blocked", 4), job("b/x", 1)})).empty());
  CHECK(rig.explain("b/x").cause == Cause::Overtaken);
}

TEST_CASE("a workload that would fit, but that nothing has woken, is set aside") {
  const auto policy = [](std::string_view cohort_of_b) {
    return R"(cohort one { queue a { namespaces = ["a"]; quota f { gpu = 4 } } }
      cohort two
      queue b in )" +
           std::string(cohort_of_b) + R"( { namespaces = ["b"]; quota f { gpu = 0 } })";
  };
  Rig rig(policy("one"));
  rig.run({job("b/borrower", 4)});
  rig.run({job("a/x", 4)});
  // A queue that moves wakes the tree that it joins, and not the one that it leaves.
  rig.change_policy(policy("two"));
  CHECK(admitted(rig.run()).empty());
  CHECK(rig.explain("a/x").cause == Cause::SetAside);
}

}  // namespace
}  // namespace kueuec::testing
