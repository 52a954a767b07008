#pragma once

#include "verifier/search/mutator.h"

namespace kueuec::verifier {

/// Test cases after known causes of trouble that take too many jobs, of too exact a size, to be come upon by
/// chance. Each is cast from these queues in every way that their rules allow. Only the engine can tell
/// whether one works.
std::vector<TestCase> seeds(const VerificationContext& context, std::span<const QueueId> queues,
                            Mutator::JobKinds kinds);

}  // namespace kueuec::verifier
