#pragma once

// Recognising, on the engine, a queue that is kept from its nominal quota.

#include <cstdint>
#include <optional>
#include <vector>

#include "verifier/rehearsal.h"

namespace kueuec::verifier {

/// In each group that the job asks anything of, the cells of a flavor on which it fits unused nominal quota.
std::optional<std::vector<Cell>> find_home(Rehearsal& rehearsal, JobId job);

/// The only job that waits in `queue` right now, if it has a home.
std::optional<JobId> find_entitled(Rehearsal& rehearsal, QueueId queue);

/// The same, once the cluster has settled: a violation of the guarantee.
inline std::optional<JobId> find_cheated(Rehearsal& rehearsal, QueueId queue) {
  return rehearsal.has_settled() ? find_entitled(rehearsal, queue) : std::nullopt;
}

/// Plays random scripts on the queue's tree until one shows a violation, which is then the rehearsal's.
bool search_for_cheated(Rehearsal& rehearsal, QueueId queue, std::uint64_t seed, int scripts);

}  // namespace kueuec::verifier
