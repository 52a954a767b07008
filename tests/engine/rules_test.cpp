// The rules that Kueue lacks.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "tests/engine/rig.h"

namespace kueuec::testing {
namespace {

constexpr std::int64_t minute = 60;

std::string lone_queue(std::string_view rules) {
  return fmt::format(R"(queue a {{ namespaces = ["a"]; quota f {{ gpu = 4 }}; {} }})", rules);
}

WorkloadSpec lasting(WorkloadSpec spec, std::int32_t seconds) {
  spec.max_seconds = seconds;
  return spec;
}

TEST_CASE("a victim is protected until the second that the rule says") {
  Rig rig(
      lone_queue("preempt own when victim.priority < workload.priority; protect when victim.running < 10m"));
  rig.run({job("a/low", 4)});
  CHECK(preempted(rig.run({job("a/high", 4, 1)})).empty());
  CHECK(rig.explain("a/high").str().contains("not protected"));
  CHECK(preempted(rig.wait(10 * minute - 2)).empty());
  CHECK(preempted(rig.wait(1)) == Names{"a/low InClusterQueue"});
}

TEST_CASE("protection belongs to the victim's queue") {
  Rig rig(R"(cohort c {
    queue a { namespaces = ["a"]; quota f { gpu = 4 }; preempt borrowers; protect }
    queue b { namespaces = ["b"]; quota f { gpu = 0 }; protect when "keep" in victim.labels } })");
  WorkloadSpec kept = job("b/kept", 2);
  kept.labels = {{"keep", ""}};
  rig.run({job("b/plain", 2), kept});
  CHECK(preempted(rig.run({job("a/first", 2)})) == Names{"b/plain InCohortReclamation"});
  CHECK(admitted(rig.run({job("a/second", 2)})).empty());
}

TEST_CASE("a boost gives no right to preempt") {
  Rig rig(lone_queue(
      "preempt own when victim.priority < workload.priority; boost 99 when workload.waiting >= 1m"));
  rig.run({job("a/running", 4, 10), job("a/old", 4)});
  CHECK(preempted(rig.wait(2 * minute)).empty());
}

TEST_CASE("boosts add up, and move a workload up its queue") {
  Rig rig(lone_queue("boost 6 when workload.waiting >= 1m; boost 6 when workload.waiting >= 2m"));
  rig.run({job("a/running", 4, 10), job("a/old", 4)});
  const bool has_both = GENERATE(false, true);
  rig.wait((has_both ? 2 : 1) * minute);
  rig.run({job("a/new", 4, 10)});
  CHECK(admitted(rig.finish("a/running")) == Names{has_both ? "a/old" : "a/new"});
}

TEST_CASE("quota that frees up is held across the cohort") {
  Rig rig(R"(cohort c {
    queue a { namespaces = ["a"]; quota f { gpu = 2 }; reserve when workload.requests.gpu >= 4 }
    queue b { namespaces = ["b"]; quota f { gpu = 2 } } })");
  rig.run({job("b/one", 2), job("b/two", 2)});
  rig.run({job("a/wide", 4), job("b/three", 2)});
  CHECK(admitted(rig.finish("b/one")).empty());
  CHECK(rig.explain("b/three").str().contains("held"));
  CHECK(admitted(rig.finish("b/two")) == Names{"a/wide"});
}

TEST_CASE("only a workload that cannot delay the holder backfills") {
  Rig rig(lone_queue("reserve when workload.requests.gpu >= 4"));
  const bool has_end = GENERATE(false, true);
  rig.run({has_end ? lasting(job("a/running", 2), 3600) : job("a/running", 2)});
  rig.run({job("a/wide", 4)});
  const Outcome outcome =
      rig.run({job("a/endless", 1), lasting(job("a/long", 1), 3600), lasting(job("a/short", 1), 600)});
  CHECK(admitted(outcome) == (has_end ? Names{"a/short"} : Names()));
}

TEST_CASE("a workload that can never fit holds nothing") {
  Rig rig(lone_queue("reserve"));
  CHECK(admitted(rig.run({job("a/huge", 5), job("a/small", 1)})) == Names{"a/small"});
}

TEST_CASE("the first flavors rule that holds gives the flavors and their order") {
  Rig rig("flavor g; flavor h\n" + lone_queue("quota g { gpu = 4 }; quota h { gpu = 4 }\n"
                                              "flavors [h] when workload.waiting < 5m; flavors [h, g]"));
  CHECK(admitted(rig.run({job("a/first", 4), job("a/second", 4), job("a/third", 4)})) == Names{"a/first"});
  CHECK(rig.usage("a", "h") == "4");
  CHECK(rig.explain("a/second").str().contains("a `flavors` rule leaves it out"));
  CHECK(admitted(rig.wait(10 * minute)) == Names{"a/second"});
  CHECK(rig.usage("a", "f") == "0");
}

TEST_CASE("a rejected workload is told why, and blocks nobody") {
  Rig rig(lone_queue(R"(strategy = StrictFIFO; reject "too many pods" when workload.pods > 2)"));
  CHECK(admitted(rig.run({job("a/many", 1, 0, 3), job("a/few", 1, 0, 2)})) == Names{"a/few"});
  CHECK(rig.explain("a/many").summary == "queue `a` rejects it: too many pods");
  rig.change_policy(lone_queue(""));
  CHECK(admitted(rig.finish("a/few")) == Names{"a/many"});
}

}  // namespace
}  // namespace kueuec::testing
