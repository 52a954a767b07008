#pragma once

// The link between the step model and the engine: every cycle that the engine runs must be a step of the
// model.

#include <cstdint>
#include <optional>
#include <string>

#include "tests/verifier/generator.h"
#include "verifier/verifier.h"

namespace kueuec::testing {

struct Conformance {
  /// How many turns were held against the model, and how many of those preempted or were overtaken.
  std::size_t turns = 0;
  std::size_t contested_turns = 0;
  /// The first cycle that the model rules out.
  std::optional<std::string> mismatch;
};

/// Plays random events on the engine, under any timing that `timing` allows.
Conformance hold_engine_against_model(const GeneratedPolicy& policy, verifier::Timing timing,
                                      std::uint64_t seed);

}  // namespace kueuec::testing
