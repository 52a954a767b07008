// Why a workload waits.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/engine/test_cluster.h"

namespace kueuec::testing {
namespace {

using Cause = Explanation::Cause;

TEST_CASE("what keeps a workload from being tried is named, with its line") {
  TestCluster cluster(R"(queue held { namespaces = ["held"]; quota f { gpu = 1 }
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
  CHECK(admitted(cluster.run({job("strict/head", 2), job(key, 1)})).empty());
  const Explanation explanation = cluster.explain(key);
  CHECK(explanation.cause == cause);
  CHECK((explanation.span.is_known() ? cluster.line_at(explanation.span) : "") == line);
}

TEST_CASE("a workload that is invalid says so, and one that is not held up says nothing") {
  TestCluster cluster(R"(queue a { namespaces = ["a"]; quota f { gpu = 1 } })");
  WorkloadSpec invalid = job("a/invalid", 1);
  invalid.invalid = "it asks for the moon";
  cluster.submit({invalid, job("a/fine", 1)});
  CHECK(cluster.explain("a/fine").cause == Cause::None);
  CHECK(admitted(cluster.run()) == Names{"a/fine"});
  CHECK(cluster.explain("a/fine").cause == Cause::None);
  CHECK(cluster.explain("a/invalid").cause == Cause::Invalid);
  CHECK(cluster.explain("a/invalid").str() == "it asks for the moon");
}

TEST_CASE("each flavor that was tried says what was short, by how much, and under which rule") {
  TestCluster cluster(R"(flavor tainted { taints = ["spot:NoSchedule"] }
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
  cluster.run({job("a/running", 7), job("b/borrower", 1)});
  cluster.run({job("a/x", 5)});
  const Explanation explanation = cluster.explain("a/x");
  CHECK(explanation.cause == Cause::NoFlavor);
  REQUIRE(explanation.attempts.size() == 4);

  const Shortage full = explanation.attempts[0].shortages.at(0);
  CHECK(explanation.attempts[0].flavor == "f");
  CHECK(full.kind == Shortage::Kind::NoVictims);
  CHECK(full.resource == "gpu");
  CHECK(full.requested == Amount(5));
  CHECK(full.available == Amount(1));
  CHECK(full.missing() == Amount(4));
  CHECK(cluster.line_at(full.quota) == "quota f { gpu = 8 }");
  CHECK(cluster.line_at(full.rules.at(0)) == "preempt own when victim.priority < workload.priority");

  CHECK(explanation.attempts[1].unsuitable.contains("spot:NoSchedule"));
  CHECK(cluster.line_at(explanation.attempts[1].span).starts_with("flavor tainted"));

  const Shortage capped = explanation.attempts[2].shortages.at(0);
  CHECK(capped.kind == Shortage::Kind::AboveCeiling);
  CHECK(capped.potential_available == Amount(3));
  CHECK(capped.missing() == Amount(2));
  CHECK(cluster.line_at(capped.quota) == "quota capped { gpu = 1 borrow 2 }");

  CHECK(explanation.attempts[3].shortages.at(0).kind == Shortage::Kind::MustBorrow);
  CHECK(describe(explanation.attempts[3]) == "on `lent`, it needs 5 gpu and 4 is free to borrow");

  cluster.submit({job("a/urgent", 8, 1)});
  cluster.cycle();
  CHECK(cluster.explain("a/urgent").cause == Cause::WaitsForVictims);
  CHECK(cluster.explain("a/urgent").attempts.at(0).shortages.at(0).kind == Shortage::Kind::Preemptable);
}

TEST_CASE("a lack of room on nodes is told from a lack of quota") {
  TestCluster cluster(R"(flavor t { labels = { rack: "r" }; topology = hall }
    nodes host { labels = t.labels; allocatable = { gpu: 4 } }
    queue a { namespaces = ["a"]; quota t { gpu = 100 } })",
                      hall);
  cluster.run({job("a/running", 3), job("a/later", 2), job("a/never", 5)});
  CHECK(cluster.explain("a/later").cause == Cause::NoRoomOnNodes);
  CHECK(cluster.explain("a/later").summary.contains("no room left"));
  CHECK(cluster.explain("a/never").summary.contains("even without any workload"));
}

TEST_CASE("a workload that would fit says who is in its way") {
  TestCluster cluster(R"(cohort all {
    queue a { namespaces = ["a"]; strategy = StrictFIFO; quota f { gpu = 4 } }
    queue b { namespaces = ["b"]; quota f { gpu = 0 } } })");
  cluster.run({job("b/running", 2)});
  CHECK(admitted(cluster.run({job("a/blocked", 4), job("b/x", 1)})).empty());
  CHECK(cluster.explain("b/x").cause == Cause::Overtaken);
}

TEST_CASE("a workload that would fit, but that nothing has woken, is set aside") {
  const auto policy = [](std::string_view cohort_of_b) {
    return R"(cohort one { queue a { namespaces = ["a"]; quota f { gpu = 4 } } }
      cohort two
      queue b in )" +
           std::string(cohort_of_b) + R"( { namespaces = ["b"]; quota f { gpu = 0 } })";
  };
  TestCluster cluster(policy("one"));
  cluster.run({job("b/borrower", 4)});
  cluster.run({job("a/x", 4)});
  // A queue that moves wakes the tree that it joins, and not the one that it leaves.
  cluster.change_policy(policy("two"));
  CHECK(admitted(cluster.run()).empty());
  CHECK(cluster.explain("a/x").cause == Cause::Inadmissible);
}

}  // namespace
}  // namespace kueuec::testing
