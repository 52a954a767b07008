// Quantities at the edge of 64 bits, and beyond.

#include <limits>

#include <catch2/catch_test_macros.hpp>

#include "tests/engine/test_cluster.h"

namespace kueuec::testing {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

TEST_CASE("usage beyond 64 bits is counted exactly, and given back exactly") {
  TestCluster cluster(R"(cohort all { queue a { namespaces = ["a"]; quota f { gpu = unlimited } } })");
  CHECK(admitted(cluster.run({job("a/1", largest), job("a/2", largest), job("a/3", largest), job("a/4", 1)}))
            .size() == 4);
  CHECK(cluster.usage("a") == "27670116110564327422");
  for (const char* key : {"a/1", "a/2", "a/3"}) cluster.finish(key);
  CHECK(cluster.usage("a") == "1");
}

TEST_CASE("the largest finite quota is exact to the unit") {
  TestCluster cluster(R"(queue a { namespaces = ["a"]; quota f { gpu = 9223372036854775806 } })");
  CHECK(admitted(cluster.run({job("a/over", largest), job("a/most", largest - 2), job("a/two", 2),
                              job("a/one", 1)})) == Names{"a/most", "a/one"});
}

TEST_CASE("a request that overflows does not wrap into one that fits") {
  TestCluster cluster(R"(queue a { namespaces = ["a"]; quota f { gpu = 100 } })");
  WorkloadSpec sum = job("a/sum", largest);
  sum.pod_sets.push_back({.name = "second", .requests = {{"gpu", Amount(largest)}}});
  sum.pod_sets.push_back({.name = "third", .requests = {{"gpu", Amount(3)}}});
  CHECK(admitted(cluster.run({job("a/product", std::int64_t{1} << 62U, 0, 4), sum})).empty());
  CHECK(cluster.explain("a/product").attempts.at(0).shortages.at(0).requested == Amount(largest));
}

TEST_CASE("finite quotas that add up beyond 64 bits stay finite") {
  TestCluster cluster(R"(cohort all { quota f { gpu = 8E }
    queue a { namespaces = ["a"]; quota f { gpu = 8E } }
    queue b { namespaces = ["b"]; quota f { gpu = 8E } } })");
  constexpr std::int64_t eight = 8'000'000'000'000'000'000;
  CHECK(admitted(cluster.run({job("a/1", eight), job("a/2", eight), job("a/3", eight), job("a/4", 1)})) ==
        Names{"a/1", "a/2", "a/3"});
}

TEST_CASE("a borrowing limit holds beside unlimited quota") {
  TestCluster cluster(R"(cohort all {
    queue a { namespaces = ["a"]; quota f { gpu = unlimited } }
    queue b { namespaces = ["b"]; quota f { gpu = 0 } }
    queue c { namespaces = ["c"]; quota f { gpu = 0 borrow 1 } } })");
  CHECK(admitted(cluster.run({job("b/1", largest), job("b/2", largest), job("c/two", 2), job("c/one", 1)})) ==
        Names{"b/1", "b/2", "c/one"});
}

TEST_CASE("unlimited quota with a lending limit lends nothing, as in Kueue") {
  TestCluster cluster(R"(cohort all {
    queue a { namespaces = ["a"]; quota f { gpu = unlimited lend 5 } }
    queue b { namespaces = ["b"]; quota f { gpu = 0 } } })");
  CHECK(admitted(cluster.run({job("a/1", largest), job("a/2", largest), job("b/one", 1)})) ==
        Names{"a/1", "a/2"});
}

TEST_CASE("preemption counts huge victims exactly") {
  constexpr std::string_view policy = R"(cohort all { preempt borrowers
    queue a { namespaces = ["a"]; quota f { gpu = 9E } }
    queue b { namespaces = ["b"]; quota f { gpu = 9E } } })";
  constexpr std::int64_t six = 6'000'000'000'000'000'000;
  for (const std::string_view objects : {std::string_view(), fair_sharing}) {
    TestCluster cluster(policy, objects);
    for (const char* key : {"b/1", "b/2", "b/3"}) cluster.run({job(key, six)});
    CHECK(preempted(cluster.run({job("a/x", 1)})) == Names{"b/3 InCohortReclamation"});
    CHECK(cluster.usage("b") == "12000000000000000000");
  }
}

TEST_CASE("partial admission copes with the largest count") {
  TestCluster cluster(R"(queue a { namespaces = ["a"]; quota f { gpu = 7 } })");
  WorkloadSpec spec = job("a/x", 1, 0, std::numeric_limits<std::int32_t>::max());
  spec.pod_sets[0].min_count = 1;
  cluster.run({spec});
  CHECK(cluster.pods_of("a/x").count == 7);
}

}  // namespace
}  // namespace kueuec::testing
