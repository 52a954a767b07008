#pragma once

#include <chrono>

#include "verifier/verifier.h"

namespace kueuec::cli {

/// A line on a terminal that says how far a verification has come. A short run shows none, and none is left
/// behind.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// `options`, reporting to this line if standard error is a terminal.
  verifier::Options watch(verifier::Options options);

 private:
  void show(const verifier::Progress& progress);

  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(700);
  bool is_shown_ = false;
};

}  // namespace kueuec::cli
