#pragma once

// guarantee: a workload fits its queue's unused nominal quota, is the only one waiting there, and is left
// waiting.

#include <cstdint>
#include <optional>

#include "verifier/rehearsal.h"

namespace kueuec::verifier {

/// The job of `queue` that shows a violation in the rehearsal's present state, if one does.
std::optional<JobId> find_cheated(Rehearsal& rehearsal, QueueId queue);

/// Plays random scripts on the queue's tree until one shows a violation, which is then the rehearsal's.
bool search_for_cheated(Rehearsal& rehearsal, QueueId queue, std::uint64_t seed, int scripts);

}  // namespace kueuec::verifier
