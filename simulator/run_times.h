#pragma once

#include <map>

#include "simulator/load.h"

namespace kueuec::simulator {

/// How long the jobs of each queue have run in a history.
class RunTimes {
 public:
  RunTimes(const Load& history, const Policy& policy);

  /// The median, in seconds, among the queue's jobs that ran for longer than `elapsed`, or else among all
  /// that did. Nothing if none did.
  std::optional<std::int64_t> typical(const std::string& queue, std::int64_t elapsed) const;

 private:
  /// Sorted. The empty name has those of all queues.
  std::map<std::string, std::vector<std::int64_t>> by_queue_;
};

}  // namespace kueuec::simulator
