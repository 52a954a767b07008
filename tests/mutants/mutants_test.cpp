// The tests of the step model are themselves tested: each fault in the engine must be noticed, and so must
// the loss of each contract.

#include <array>
#include <ranges>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/mutants/mutant.h"
#include "tests/verifier/conformance.h"
#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

using verifier::Contract;
using verifier::Timing;

constexpr std::string_view own_lower = "preempt own when victim.priority < workload.priority";

GeneratedPolicy cohort_of(std::string_view queues) {
  return {fmt::format(
      "resource gpu = \"example.com/gpu\"\nflavor f\nflavor g\ncohort c {{\nnamespaces = all\n{}\n}}\n",
      fmt::format(fmt::runtime(queues), fmt::arg("own", own_lower)))};
}

TEST_CASE("each fault in the engine makes a cycle that is no step of the model") {
  // Few generated policies let one search take several victims, of both kinds.
  const GeneratedPolicy crowded = cohort_of(
      "preempt borrowers; {own}\nqueue a {{ quota f {{ gpu = 6 }} }}\nqueue b {{ quota f {{ gpu = 2 }} }}");
  constexpr std::uint64_t tries = 30;
  for (const auto name : std::views::split(std::string_view(KUEUEC_ENGINE_FAULTS), ',')) {
    engine_fault = std::string_view(name);
    INFO("an engine that " << engine_fault);
    CHECK(std::ranges::any_of(std::views::iota(std::uint64_t{0}, tries), [&](std::uint64_t seed) {
      return hold_engine_against_model(generate_policy(seed), Timing::Any, seed).mismatch ||
             hold_engine_against_model(crowded, Timing::Any, seed).mismatch;
    }));
  }
  engine_fault = {};
  CHECK(!hold_engine_against_model(crowded, Timing::Any, 0).mismatch);
}

struct Theorem {
  Check check;
  std::string_view subject;
  std::string_view queues;
  Timing timing = Timing::Any;
};

constexpr auto theorems = std::to_array<Theorem>({
    {Check::Guarantee, "a",
     "queue a {{ quota f {{ gpu = 4 borrow 0 }}; preempt borrowers }}\nqueue b {{ quota f {{ gpu = 4 }} }}"},
    {Check::Guarantee, "a",
     "preempt borrowers; {own}\nqueue a {{ quota f {{ gpu = 4 }} }}\nqueue b {{ quota f {{ gpu = 4 }} }}"},
    {Check::Guarantee, "a",
     "preempt borrowers\nqueue a {{ quota f {{ gpu = 4 lend 0 }} }}\nqueue b {{ quota f {{ gpu = 4 }} "
     "}}\nqueue d {{ quota f {{ gpu = 4 }} }}"},
    {Check::PreemptionCycle, "c",
     "queue a {{ quota f {{ gpu = 4 borrow 0 }}; preempt borrowers }}\nqueue b {{ quota f {{ gpu = 0 }} "
     "}}\nqueue d {{ quota f {{ gpu = 0 }} }}"},
    {Check::Guarantee, "a",
     "preempt borrowers\nqueue a {{ quota f {{ gpu = 4 }}; quota g {{ gpu = 4 }} }}\nqueue b {{ quota f {{ "
     "gpu = 4 borrow 0 }} }}",
     Timing::Instant},
    {Check::Guarantee, "a",
     "queue a {{ quota f {{ gpu = 4 borrow 0 }}; quota g {{ gpu = 4 borrow 0 }}; preempt borrowers }}\nqueue "
     "b {{ quota f {{ gpu = 0 }}; quota g {{ gpu = 0 }} }}",
     Timing::Instant},
    {Check::PreemptionCycle, "c",
     "queue a {{ quota f {{ gpu = 4; cpu = 4 }}; quota g {{ gpu = 4; cpu = 4 }}; {own} }}", Timing::Instant},
    {Check::PreemptionCycle, "c", "quota f {{ gpu = 6 }}\nqueue a {{ quota f {{ gpu = 3 }}; {own} }}"},
    {Check::Guarantee, "a",
     "queue a {{ quota f {{ gpu = 3 }}; preempt borrowers }}\n"
     "queue b {{ quota f {{ gpu = 6 }}; preempt borrowers when victim.priority < workload.priority }}"},
    {Check::Starvation, "a",
     "queue a {{ quota f {{ gpu = 4 }}; strategy = StrictFIFO; only priority == 0; only requests <= {{ gpu: "
     "4 }} }}\nqueue b {{ quota f {{ gpu = 4 }} }}"},
});

/// With no assumption of its own, or else with one.
int strength_of_proof(const Theorem& theorem) {
  const Verified verified(cohort_of(theorem.queues).source, "",
                          {.checks = {theorem.check}, .timing = theorem.timing, .refutes = false});
  const verifier::Proof* proof = verified.result(theorem.check, theorem.subject).proof();
  if (proof == nullptr) return 0;
  return proof->assumptions.empty() ? 2 : 1;
}

TEST_CASE("each contract is needed for some proof") {
  std::vector<int> strengths;
  for (const Theorem& theorem : theorems) {
    INFO(theorem.queues);
    CHECK(strengths.emplace_back(strength_of_proof(theorem)) > 0);
  }
  for (std::size_t index = 0; index < spellings(Contract{}).size(); ++index) {
    dropped_contract = static_cast<Contract>(index);
    INFO(spell(*dropped_contract));
    CHECK(std::ranges::any_of(std::views::zip(theorems, strengths), [](const auto& known) {
      return strength_of_proof(std::get<0>(known)) < std::get<1>(known);
    }));
  }
  dropped_contract.reset();
}

}  // namespace
}  // namespace kueuec::testing
