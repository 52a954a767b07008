#pragma once

// Why a job that lacks quota does not get it: who holds it, why they are not evicted, and who is ahead.

#include <span>
#include <string>
#include <vector>

#include "runtime/engine/engine.h"

namespace kueuec::simulator {

/// A workload that holds quota.
struct RunningWorkload {
  std::string key;
  std::int32_t priority = 0;
  Admission admission;
  /// When it has run for its maximum time.
  std::optional<Instant> deadline;
};

/// Clauses about a workload that waits in `queue`.
std::vector<std::string> describe_obstacles(const Engine& engine, QueueId queue, WorkloadId waiting,
                                            const Explanation& explanation,
                                            std::span<const RunningWorkload> running);

}  // namespace kueuec::simulator
