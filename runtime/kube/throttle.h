#pragma once

#include <algorithm>

#include "runtime/kube/clock.h"

namespace kueuec::kube {

/// Makes a loop that is woken very often take its events in batches. Most of what a turn costs is the same
/// for one event as for twenty. A short run of turns, such as from one job's end to the next one's start, is
/// not slowed.
class Throttle {
 public:
  explicit Throttle(EventLoop& loop) : loop_(&loop) {}

  /// Before a turn that would otherwise only wait.
  void pause_if_busy() {
    const auto requests = static_cast<int>(loop_->take_request_count());
    const Clock::time_point now = Clock::now();
    due_ = std::max(due_, now - free_turns * interval) + interval;
    if (due_ <= now) return;
    // In a flood of requests, each job waits behind the others anyway.
    due_ = std::max(due_, now + std::min(per_request * requests, longest_pause));
    // Another thread has a caller waiting, and will need a few turns.
    if (loop_->await_post(due_ - now)) due_ = Clock::now() - turns_for_a_post * interval;
  }

 private:
  static constexpr std::chrono::milliseconds interval{20};
  static constexpr std::chrono::milliseconds per_request{20};
  static constexpr std::chrono::milliseconds longest_pause{100};
  static constexpr int free_turns = 50;
  static constexpr int turns_for_a_post = 5;

  EventLoop* loop_;
  Clock::time_point due_;
};

}  // namespace kueuec::kube
