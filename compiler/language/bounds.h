#pragma once

// What keeps time, memory and the stack bounded, whatever the input. docs/language.md lists these figures.

#include <cstddef>

#include <fmt/format.h>

#include "compiler/base/diagnostic.h"

namespace kueuec::language {

inline constexpr std::size_t max_tokens = 2'000'000;
inline constexpr std::size_t max_token_bytes = 4096;
inline constexpr std::size_t max_syntax_errors = 1000;
/// Of brackets, of policies that use policies, and of flavors that take members from flavors.
inline constexpr std::size_t max_depth = 64;
inline constexpr std::size_t max_expansion = 5'000'000;

/// Counts what is copied or visited more often than it is written, so that a small file cannot become a huge
/// policy.
class Budget {
 public:
  explicit Budget(Diagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  bool is_spent() const { return spent_ > max_expansion; }

  /// Whether there is room for so many more elements. The first refusal is reported.
  bool spend(std::size_t elements, Span span) {
    if (is_spent()) return false;
    spent_ += elements;
    if (!is_spent()) return true;
    diagnostics_->error(Code::LimitExceeded, span,
                        fmt::format("the policy expands to more than {} elements", max_expansion),
                        "the limit is reached here");
    return false;
  }

 private:
  Diagnostics* diagnostics_;
  std::size_t spent_ = 0;
};

}  // namespace kueuec::language
