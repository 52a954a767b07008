#pragma once

// Two ways of getting a rehearsal to where a story needs it.

#include "verifier/stage/rehearsal.h"

namespace kueuec::verifier {

/// Has made-up jobs of a queue take all that it could ever get of a cell, so that the next job looks
/// elsewhere. A queue that is narrowed to its samples has no such jobs, and is left as it is.
void use_up(Rehearsal& rehearsal, QueueId queue, Cell cell, std::int32_t priority);

/// How many tries, of `most`, each of so many subjects gets. A run's effort then grows slowly with their
/// number.
std::size_t tries_for_each(std::size_t subjects, std::size_t most);

/// Plays seeded random scripts in the first few of these live queues, and stops at a step of which `is_shown`
/// holds. `subjects` is how many the check has.
bool stumble_upon(Rehearsal& rehearsal, std::span<const QueueId> queues, std::size_t subjects,
                  const std::function<bool()>& is_shown);

}  // namespace kueuec::verifier
