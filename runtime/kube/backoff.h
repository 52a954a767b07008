#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace kueuec::kube {

/// Somewhere from `least` to `most`, so that clients which one event has struck do not return in step.
inline std::chrono::milliseconds jittered(std::chrono::milliseconds least, std::chrono::milliseconds most) {
  thread_local std::minstd_rand dice(std::random_device{}());
  return std::chrono::milliseconds(std::uniform_int_distribution(least.count(), most.count())(dice));
}

/// Delays that double, up to a limit, each less up to half for jitter.
class Backoff {
 public:
  constexpr Backoff(std::chrono::milliseconds first, std::chrono::milliseconds longest)
      : first_(first), longest_(longest) {}

  std::chrono::milliseconds next() {
    last_ = std::clamp(2 * last_, first_, longest_);
    return jittered(last_ / 2, last_);
  }
  void reset() { last_ = {}; }

 private:
  std::chrono::milliseconds first_;
  std::chrono::milliseconds longest_;
  std::chrono::milliseconds last_{};
};

}  // namespace kueuec::kube
