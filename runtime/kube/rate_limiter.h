#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/kube/clock.h"

namespace kueuec::kube {

/// Paces one stream of writes that can wait, such as events, so that it takes little of the API server while
/// jobs are being admitted and catches up afterwards.
class RateLimiter {
 public:
  explicit RateLimiter(const Clock::time_point& last_urgent_write) : last_urgent_write_(&last_urgent_write) {}

  /// Zero if a write may go now.
  Clock::duration delay() const {
    const Clock::time_point next = std::min(*last_urgent_write_ + calm, last_write_ + interval_under_load);
    return std::max<Clock::duration>(next - Clock::now(), {});
  }

  void note_write() { last_write_ = Clock::now(); }

 private:
  static constexpr std::chrono::milliseconds calm{250};
  static constexpr std::chrono::milliseconds interval_under_load{200};

  const Clock::time_point* last_urgent_write_;
  Clock::time_point last_write_;
};

}  // namespace kueuec::kube
