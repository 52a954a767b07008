#pragma once

#include <algorithm>
#include <chrono>

#include "compiler/base/time.h"
#include "runtime/kube/event_loop.h"

namespace kueuec::kube {

/// What a part of the controller says when only an event can give it work.
inline constexpr Clock::duration until_woken = std::chrono::hours(1);

inline Instant wall_time() {
  return {std::chrono::system_clock::to_time_t(std::chrono::system_clock::now())};
}

/// Never negative, nor more than `until_woken`.
inline Clock::duration time_until(Instant instant) {
  const Instant now = wall_time();
  if (instant >= now.plus_seconds(std::chrono::duration_cast<std::chrono::seconds>(until_woken).count()))
    return until_woken;
  const auto due = std::chrono::system_clock::from_time_t(std::max(instant, now).unix_seconds);
  return std::max<Clock::duration>(due - std::chrono::system_clock::now(), {});
}

}  // namespace kueuec::kube
