// starvation, the end of preemption, reclaim and the guarantee of cohorts.

#include <ranges>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"
#include "verifier/smt/smt.h"

namespace kueuec::testing {
namespace {

using enum Check;

Verified verify(Check check, std::string_view source, std::string_view yaml = "",
                verifier::Timing timing = verifier::Timing::Any) {
  return {fmt::format("resource gpu = \"example.com/gpu\"\nflavor a {{ labels = {{ pool: \"a\" }} }}\n"
                      "flavor b {{ labels = {{ pool: \"b\" }} }}\n{}",
                      source),
          yaml,
          {.checks = {check}, .timing = timing, .only_samples = true}};
}

std::string verdict(const Verified& verified, Check check, std::string_view subject) {
  return std::string(spell(verified.result(check, subject).verdict()));
}

TEST_CASE("a wide job is backfilled for ever, however large the quota") {
  const auto with = [](std::string_view strategy, verifier::Timing timing = verifier::Timing::Any) {
    return verify(Starvation,
                  fmt::format(R"(queue q {{ namespaces = ["n"]; strategy = {}; quota a {{ cpu = 600 }} }}
      workload wide in q {{ requests = {{ cpu: 400 }} }}
      workload small in q {{ requests = {{ cpu: 1 }} }})",
                              strategy),
                  "", timing);
  };
  const Verified best_effort = with("BestEffortFIFO");
  const verifier::Result& starved = best_effort.result(Starvation, "n/wide");
  CHECK(starved.message.contains("smaller jobs"));
  CHECK(starved.story.front().contains("202 copies"));
  CHECK(starved.story.size() == 5);
  CHECK(starved.trace["loop"] == 2);
  // A new job can take freed quota before the waiting ones are requeued.
  CHECK(verdict(best_effort, Starvation, "n/small") != "proved");
  CHECK(verdict(with("BestEffortFIFO", verifier::Timing::Instant), Starvation, "n/small") == "proved");
  CHECK(verdict(with("StrictFIFO"), Starvation, "n/wide") == "proved");
}

TEST_CASE("a job that is preempted each time starves, and one that may preempt does not") {
  const Verified verified = verify(Starvation, R"(cohort c {
      queue owner { namespaces = ["o"]; quota a { gpu = 4 borrow 0 }; preempt borrowers }
      queue guest { namespaces = ["g"]; quota a { gpu = 0 } }
    }
    workload train in owner { requests = { gpu: 4 } }
    workload sweep in guest { requests = { gpu: 2 } })");
  CHECK(verdict(verified, Starvation, "g/sweep") == "violated");
  CHECK(verdict(verified, Starvation, "o/train") == "proved");
}

TEST_CASE("the oldest copy is not starved by a rule against newer equals") {
  const Verified verified = verify(Starvation, R"(queue q { namespaces = ["n"]; quota a { gpu = 4 }
      preempt own when victim.priority < workload.priority or (victim.priority == workload.priority and victim.queued > workload.queued) }
    workload urgent in q { requests = { gpu: 3 }; priority = 100 }
    workload filler in q { requests = { gpu: 2 } })");
  CHECK(verdict(verified, Starvation, "n/urgent") == "proved");
  CHECK(verdict(verified, Starvation, "n/filler") == "violated");
}

TEST_CASE("a queue without samples is free of starvation only within bounds") {
  const auto with = [](std::string_view bounds) {
    return verdict(
        verify(Starvation,
               fmt::format("queue q {{ namespaces = all; strategy = StrictFIFO; quota a {{ gpu = 8 }}\n{} }}",
                           bounds)),
        Starvation, "q");
  };
  CHECK(with("") == "violated");
  CHECK(with("only priority == 5") == "violated");
  CHECK(with("only requests <= { gpu: 8 }") == "violated");
  CHECK(with("only priority == 5\nonly requests <= { gpu: 8 }") == "proved");
}

TEST_CASE("a proof for a bounded StrictFIFO queue says that its jobs must fit it") {
  const Verified verified =
      verify(Starvation, R"(queue q { namespaces = all; strategy = StrictFIFO; quota a { gpu = 8 }
    only priority == 5
    only requests <= { gpu: 8 } })");
  CHECK(verdict(verified, Starvation, "q") == "proved");
  CHECK(std::ranges::any_of(verified.report().assumptions, [](const std::string& text) {
    return text.contains("ask only for what it covers");
  }));
}

TEST_CASE("several queues can preempt, and still come to rest") {
  const auto with = [](std::string_view queues) {
    return verdict(verify(PreemptionCycle, fmt::format("cohort c {{\nnamespaces = all\n{}\n}}", queues)),
                   PreemptionCycle, "c");
  };
  SECTION("owners that do not borrow, and guests that do not preempt") {
    CHECK(with(R"(queue x { quota a { gpu = 4 borrow 0; cpu = 9 borrow 0 }; preempt borrowers }
                  queue y { quota a { gpu = 6 borrow 0; cpu = 7 borrow 0 }; preempt borrowers }
                  queue z { quota a { gpu = 0; cpu = 0 } })") == "proved");
  }
  SECTION("each by priority within itself") {
    CHECK(with(R"(preempt own when victim.priority < workload.priority
                  queue x { quota a { gpu = 8 } }
                  queue y { quota a { gpu = 0 } }
                  queue z { quota a { gpu = 0 } })") == "proved");
  }
  SECTION("but not if a head that each eviction wakes reserves part of the room") {
    CHECK(with(R"(queue x { quota a { gpu = 40 borrow 0; cpu = 90 borrow 0 }; preempt borrowers }
                  queue y { quota a { gpu = 60; cpu = 70 } }
                  queue z { quota a { gpu = 20; cpu = 30 } })") == "violated");
  }
}

TEST_CASE("a cohort's quota is guaranteed only if its queues can take it back") {
  const auto with = [](std::string_view rule) {
    return verify(Guarantee, fmt::format(R"(cohort company {{
      namespaces = all
      cohort lab {{ queue x {{ quota a {{ gpu = 8 borrow 0 }}; {} }} }}
      queue outsider {{ quota a {{ gpu = 0 }} }}
    }})",
                                         rule));
  };
  const Verified lent = with("");
  CHECK(lent.result(Guarantee, "lab").subject_kind == SubjectKind::Cohort);
  CHECK(lent.result(Guarantee, "lab").story.back().contains("the quota of cohort `lab`"));
  CHECK(lent.find(Guarantee, "company") == nullptr);
  CHECK(verdict(with("preempt borrowers"), Guarantee, "lab") == "proved");
}

TEST_CASE("a job that evicts its own equal instead of taking a free flavor has no guarantee") {
  for (const std::string_view strategy : {"BestEffortFIFO", "StrictFIFO"}) {
    const Verified verified = verify(Guarantee, fmt::format(R"(queue q {{
        namespaces = all; strategy = {}
        quota a {{ cpu = 4 }}; quota b {{ cpu = 4 }}
        keep flavor when preempting; preempt own
      }}
      workload w in q {{ requests = {{ cpu: 4 }} }})",
                                                            strategy));
    CHECK(verdict(verified, Guarantee, "q") != "proved");
  }
}

TEST_CASE("the proof for a cohort has the assumptions of all its queues") {
  const Verified verified = verify(Guarantee, R"(topology hosts { levels = ["kubernetes.io/hostname"] }
    flavor placed { labels = { pool: "placed" }; topology = hosts }
    nodes n { count = 2; labels = placed.labels; allocatable = { cpu: 8, pods: 100 } }
    cohort root {
      namespaces = all
      cohort c { queue x { quota placed { cpu = 4 } }; queue y { quota b { cpu = 4 } } }
    })");
  CHECK(verified.result(Guarantee, "c").message.ends_with("as long as the nodes have room for its pods"));
}

TEST_CASE("a neighbour's job whose scans are out of step reserves for ever") {
  const Verified verified = verify(Guarantee, R"(cohort c {
      namespaces = all
      queue owner { quota b { gpu = 4 lend 0 } }
      queue two-flavors { quota a { gpu = 3 }; quota b { gpu = 2 } }
      queue guest { quota b { gpu = 0 } }
    })");
  CHECK(verified.result(Guarantee, "owner").message.contains("another queue's waiting job"));
}

TEST_CASE("borrowing one resource forfeits the right to reclaim another") {
  const auto with = [](std::string_view rule, std::string_view yaml = "") {
    return verify(Reclaim,
                  fmt::format(R"(cohort c {{
      quota a {{ gpu = 0; cpu = 16 }}
      queue owner {{ namespaces = ["o"]; quota a {{ gpu = 4; cpu = 2 }}; preempt borrowers; {} }}
      queue guest {{ namespaces = ["g"]; quota a {{ gpu = 0; cpu = 0 }} }}
    }}
    workload train in owner {{ requests = {{ gpu: 4, cpu: 8 }}; priority = 10 }}
    workload sweep in guest {{ requests = {{ gpu: 1 }} }})",
                              rule),
                  yaml);
  };
  const Verified refused = with("");
  CHECK(refused.result(Reclaim, "owner:example.com/gpu").message.ends_with("for a job that borrows cpu"));
  CHECK(verdict(refused, Reclaim, "owner:cpu") == "proved");
  CHECK(verdict(with("preempt borrowers while borrowing when victim.priority < workload.priority"), Reclaim,
                "owner:example.com/gpu") == "proved");
  CHECK(verdict(with("",
                     "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, fairSharing: "
                     "{preemptionStrategies: [LessThanInitialShare]}}"),
                Reclaim, "owner:example.com/gpu") == "proved");

  const Verified misjudged =
      with("preempt borrowers while borrowing; try next flavor when borrowing; prefer preempting");
  CHECK(misjudged.result(Reclaim, "owner:example.com/gpu").story.back().contains("takes it to fit"));
}

TEST_CASE("the queues of a wide cohort share their proofs, whatever their quotas") {
  const auto questions_for = [](int queues) {
    std::string source =
        "flavor f\nqueue guest in all { namespaces = all; quota f { cpu = 0 } }\ncohort all\n";
    for (int index = 0; index < queues; ++index) {
      source += fmt::format(
          "queue q{} in all {{ namespaces = all; quota f {{ cpu = {} borrow 0 }}; preempt borrowers }}\n",
          index, 10 + index);
    }
    smt::SolverCache solver_cache;
    int questions = 0;
    solver_cache.set_listener([&](const std::string&, const std::string&) { ++questions; });
    const Verified verified(source, "", {.checks = {Guarantee}, .solver_cache = &solver_cache});
    CHECK(std::ranges::count(verified.report().results, verifier::Verdict::Proved,
                             &verifier::Result::verdict) == queues);
    return questions;
  };
  CHECK(questions_for(20) == questions_for(60));
}

TEST_CASE("what is impossible for symbolic numbers is so for the numbers themselves") {
  smt::SolverCache solver_cache;
  const auto may_exceed = [&](Amount first, Amount second, Amount total) {
    smt::Solver solver(solver_cache, smt::Solver::Numbers::Symbolic);
    return solver.may_hold(solver.new_integer({}, first) + solver.new_integer({}, second) > total);
  };
  for (const auto [first, second, total] :
       std::views::cartesian_product(std::array{0, 1, 2, 5}, std::array{3, 7}, std::views::iota(0, 14)))
    CHECK((may_exceed(Amount(first), Amount(second), Amount(total)) || first + second <= total));
  CHECK(!may_exceed(Amount(2), Amount(7), Amount(9)));
}

TEST_CASE("the trace of a wide tree has only the queues that matter, and progress is told") {
  std::string source =
      "flavor f\ncohort all { quota f { cpu = 5 } }\ncohort deep in all { quota f { cpu = 3 lend 2 } }\n";
  for (int index = 0; index < 30; ++index)
    source += fmt::format("queue q{} in {} {{ namespaces = all; quota f {{ cpu = {} }} }}\n", index,
                          index % 3 == 0 ? "deep" : "all", index + 1);
  std::size_t done = 0;
  const auto count = [&](const verifier::Progress& progress) { CHECK(progress.done == ++done); };
  // This replays each trace.
  const Verified verified(source, "", {.checks = {Guarantee}, .on_progress = count});
  CHECK(done == 32);
  CHECK(verified.report().results.size() == 31);
  for (const verifier::Result& result : verified.report().results) {
    const std::ptrdiff_t queues =
        std::ranges::count_if(result.trace["objects"].items(),
                              [](const Value& object) { return object["kind"] == "ClusterQueue"; });
    CHECK((queues >= 2 && queues <= 3));
  }
}

}  // namespace
}  // namespace kueuec::testing
