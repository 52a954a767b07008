#pragma once

// Ways of getting a simulator to where a story needs it.

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Has made-up jobs of a queue take all that it could ever get of a flavor resource, so that the next job
/// looks elsewhere. A queue that is narrowed to its samples has no such jobs, and is left as it is.
void use_up(Simulator& simulator, QueueId queue, FlavorResource flavor_resource, std::int32_t priority);

/// Submits copies of a sample for as long as they are admitted, up to a few hundred.
void fill_with(Simulator& simulator, const Sample& sample);

/// How many tries, of `most`, each of so many subjects gets. A run's effort then grows slowly with their
/// number.
std::size_t tries_for_each(std::size_t subjects, std::size_t most);

/// Plays seeded random scripts in the first few of these live queues, and stops at a step of which `is_shown`
/// holds. `subjects` is how many the check has.
bool search_at_random(Simulator& simulator, std::span<const QueueId> queues, std::size_t subjects,
                      const std::function<bool()>& is_shown);

}  // namespace kueuec::verifier
