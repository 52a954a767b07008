#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "runtime/kube/clock.h"

namespace kueuec::kube {

/// Makes a loop that is woken very often take its events in batches. Most of what a turn costs is the same
/// for one event as for twenty. A short run of turns, such as from one job's end to the next one's start, is
/// not slowed.
class Throttle {
 public:
  /// Before a turn that would otherwise only wait.
  void pause_if_busy() {
    due_ = std::max(due_, Clock::now() - free_turns * interval) + interval;
    std::this_thread::sleep_until(due_);
  }

 private:
  static constexpr std::chrono::milliseconds interval{20};
  static constexpr int free_turns = 50;

  Clock::time_point due_;
};

}  // namespace kueuec::kube
