#pragma once

// Telling a change from noise. docs/how-to/simulate.md gives the method.

#include "simulator/replications.h"

namespace kueuec::simulator {

/// With fewer replications, no difference can be shown to exceed the noise.
inline constexpr std::size_t min_replications_to_compare = 8;

enum class Effect : std::uint8_t {
  /// There are too few replications.
  Unknown,
  None,
  /// Beyond the noise, and neither good nor bad, as when use moves from one flavor to another.
  Neutral,
  Better,
  Worse,
  /// Some metrics are better, and some worse.
  Mixed,
};
constexpr auto spellings(Effect) {
  return spelled_as("unknown", "none", "neutral", "better", "worse", "mixed");
}

struct Difference {
  /// After, less before. The confidence intervals of all metrics hold together.
  Estimate estimate;
  Effect effect = Effect::None;
};

struct Comparison {
  Effect effect = Effect::Unknown;
  /// Of the metrics that both sides have in every replication.
  std::map<Metric, Difference> differences;

  Effect effect_on(const Metric& metric) const;
};

/// Pairs the replications, of which both sides must have as many.
Comparison compare(const Replications& before, const Replications& after);

}  // namespace kueuec::simulator
