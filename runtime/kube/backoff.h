#pragma once

#include <algorithm>
#include <chrono>

namespace kueuec::kube {

/// Delays that double, up to a limit.
class Backoff {
 public:
  constexpr Backoff(std::chrono::milliseconds first, std::chrono::milliseconds longest)
      : first_(first), longest_(longest) {}

  std::chrono::milliseconds next() { return last_ = std::clamp(2 * last_, first_, longest_); }
  void reset() { last_ = {}; }

 private:
  std::chrono::milliseconds first_;
  std::chrono::milliseconds longest_;
  std::chrono::milliseconds last_{};
};

}  // namespace kueuec::kube
