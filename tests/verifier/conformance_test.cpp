// A change to the engine that breaks a proof breaks one of these.

#include "tests/verifier/conformance.h"

#include <iostream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/refutation.h"

namespace kueuec::testing {
namespace {

// KUEUEC_ATTACK_POLICIES and KUEUEC_ATTACK_SEED make this a long run, or one of a single policy.
void check_conformance(GeneratedPolicy (*generate)(std::uint64_t), std::uint64_t policies,
                       verifier::Timing timing = verifier::Timing::Any) {
  const std::uint64_t first = from_environment("KUEUEC_ATTACK_SEED", 0);
  Conformance all;
  for (std::uint64_t seed = first; seed < first + from_environment("KUEUEC_ATTACK_POLICIES", policies);
       ++seed) {
    const GeneratedPolicy generated = generate(seed);
    const Conformance found = hold_engine_against_model(generated, timing, seed);
    if (found.mismatch) FAIL_CHECK(describe(generated, seed) << "\n" << *found.mismatch);
    all.turns += found.turns;
    all.contested_turns += found.contested_turns;
  }
  std::cout << fmt::format("{} turns, of which {} preempted or were overtaken\n", all.turns,
                           all.contested_turns);
  CHECK(all.contested_turns > 0);
}

TEST_CASE("each cycle of the engine is a step of the model") { check_conformance(generate_policy, 40); }

TEST_CASE("each cycle under rules is a step of the model") { check_conformance(generate_ruled_policy, 20); }

TEST_CASE("each cycle in a wide cohort is a step of the model") {
  check_conformance(generate_wide_policy, 3);
}

TEST_CASE("each cycle on nodes is a step of the model") { check_conformance(generate_placed_policy, 20); }

TEST_CASE("each cycle of Kueue 0.20 is a step of the model") {
  check_conformance(generate_policy_for_0_20, 20);
}

TEST_CASE("each cycle under instant timing is a step of the model") {
  check_conformance(generate_policy, 20, verifier::Timing::Instant);
}

}  // namespace
}  // namespace kueuec::testing
