#pragma once

// Known causes of trouble that take too many jobs, of too exact a size, to be come upon by chance.

#include <functional>

#include "verifier/search/mutator.h"

namespace kueuec::verifier {

/// Tells the members of `Patterns` apart.
using PatternId = const void*;

struct Seed {
  PatternId pattern;
  /// The widest kind of job that it has.
  Mutator::JobKinds kinds;
  std::function<TestCase()> make;
};

/// Each known cause, among these queues in every way that their rules allow, with one of the `owners` as the
/// queue that suffers. The plainest come first. Only the engine can tell whether one works.
std::vector<Seed> seeds(const VerificationContext& context, std::span<const QueueId> owners,
                        std::span<const QueueId> queues);

}  // namespace kueuec::verifier
