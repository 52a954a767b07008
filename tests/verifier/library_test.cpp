// What each standard policy changes about a verdict.

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

/// The queues `a` and `b` in the cohort `c`, each with these statements.
Verified pair(std::string_view a, std::string_view b, std::string_view more = "",
              std::string_view yaml = "") {
  std::string imports;
  for (const char* module : {"preemption", "fungibility", "fairness", "liveness", "serving", "spot", "tiers"})
    imports += fmt::format("import \"std/{}\"\n", module);
  return {fmt::format(R"({}flavor f; flavor g
    cohort c {{ queue a {{ namespaces = ["a"]; {} }}; queue b {{ namespaces = ["b"]; {} }} }}
    {})",
                      imports, a, b, more),
          yaml};
}

std::string owning(std::string_view statements) {
  return fmt::format("quota f {{ cpu = 4 }}; {}", statements);
}

constexpr std::string_view idler = "use best-effort(f, [cpu])";

TEST_CASE("only reclaiming from every borrower keeps a guarantee") {
  const auto guarantee_with = [](std::string_view policy) {
    return pair(owning(fmt::format("use {}", policy)), idler).answer(Check::Guarantee, "a");
  };
  CHECK(guarantee_with("reclaim-from-borrowers") == "proved");
  CHECK(guarantee_with("fair-share(2)") == "proved");
  for (const char* policy : {"reclaim-from-lower-priority", "borrow-from-lower-priority",
                             "preempt-lower-priority", "preempt-lower-or-newer", "least-used-first"})
    CHECK(guarantee_with(policy).starts_with("violated"));
}

TEST_CASE("no choice of flavor scan costs a guaranteed queue its quota") {
  for (const char* policy :
       {"borrow-before-next-flavor", "next-flavor-before-borrowing", "preempt-before-next-flavor",
        "next-flavor-before-preempting", "prefer-borrowing", "prefer-preempting"}) {
    INFO(policy);
    CHECK(pair(fmt::format("use guaranteed(f, {{ cpu: 4 }}); use {}", policy), idler)
              .answer(Check::Guarantee, "a") == "proved");
  }
}

TEST_CASE("serving is never preempted, even from what it borrows") {
  const auto verdict = [](std::string_view statement) {
    return pair(owning(statement), owning("use reclaim-from-borrowers"), "assert never-preempted(queue a)")
        .answer(Check::Assert, "a");
  };
  CHECK(verdict("use serving") == "proved");
  CHECK(verdict("use reclaim-from-borrowers") == "violated error");
}

TEST_CASE("a minimum run time delays a guarantee by as much") {
  for (const char* policy : {"minimum-run-time(10m)", "training(10m)"}) {
    const auto within = [&](std::string_view time) {
      return pair("use guaranteed(f, { cpu: 4 })", fmt::format("{}; use {}", idler, policy),
                  fmt::format("assert guarantee(queue a) within {}", time))
          .answer(Check::Guarantee, "a");
    };
    CHECK(within("10m") == "proved");
    CHECK(within("9m") == "unknown error");
  }
  CHECK(pair("use guaranteed(f, { cpu: 4 })", fmt::format("{}; protect", idler))
            .answer(Check::Guarantee, "a")
            .starts_with("violated"));
}

TEST_CASE("spot first keeps a job out only if it never falls back") {
  const auto verdict = [](std::string_view rule) {
    return pair(fmt::format("quota f {{ cpu = 8 }}; quota g {{ cpu = 1 }}; {}", rule), "",
                "workload w in a { requests = { cpu: 4 } }")
        .answer(Check::NeverAdmitted, "a/w");
  };
  CHECK(verdict("use spot-first([g], [f])") == "proved");
  CHECK(verdict("flavors [g]") == "violated error");
}

TEST_CASE("no-starvation gets a wide job and a low one their turn, which aging does not") {
  const auto turn = [](std::string_view policy, std::string_view subject, std::string_view rival) {
    return pair(owning(fmt::format("only samples; {}", policy)), "",
                fmt::format("workload w in a {{ {} }}; workload rival in a {{ {} }}", subject, rival))
        .answer(Check::Starvation, "a/w");
  };
  constexpr std::string_view wide = "requests = { cpu: 4 }";
  constexpr std::string_view urgent = "requests = { cpu: 4 }; priority = 300";
  CHECK(turn("", wide, "requests = { cpu: 1 }").starts_with("violated"));
  CHECK(turn("use no-starvation", wide, "requests = { cpu: 1 }") == "proved");
  CHECK(turn("use no-starvation", wide, urgent) == "proved");
  CHECK(turn("", wide, urgent).starts_with("violated"));
  // Its rivals age too.
  CHECK(turn("use aging", wide, urgent).starts_with("violated"));
}

TEST_CASE("a holder that is protected only once it has been evicted may never start") {
  const auto turn = [](std::string_view rules) {
    return pair(owning(fmt::format("only samples; use preempt-lower-priority; {}", rules)), "",
                "workload w in a { requests = { cpu: 4 } }\n"
                "workload rival in a { requests = { cpu: 1 }; priority = 2000 }")
        .answer(Check::Starvation, "a/w");
  };
  CHECK(turn("use no-starvation") == "proved");
  CHECK(turn("reserve when workload.waiting >= 1h; protect when victim.waiting >= 1h") == "proved");
  CHECK(turn("reserve when workload.waiting >= 1h; protect when victim.evictions >= 1") != "proved");
}

TEST_CASE("no-preemption-loops ends a loop, and keeps each queue's guarantee") {
  constexpr std::string_view looping =
      "quota f { cpu = 4; memory = 4 }; use reclaim-from-borrowers; use preempt-lower-priority";
  CHECK(pair(looping, looping).answer(Check::PreemptionCycle, "c").starts_with("violated"));
  const Verified cured = pair(looping, looping, "use no-preemption-loops");
  CHECK(cured.answer(Check::PreemptionCycle, "c") == "proved");
  CHECK(cured.answer(Check::Guarantee, "a") == "proved");
}

}  // namespace
}  // namespace kueuec::testing
