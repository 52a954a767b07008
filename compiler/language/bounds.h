#pragma once

// What keeps time, memory and the stack bounded, whatever the input. docs/reference/language.md lists these
// figures.

#include <cstddef>
#include <string_view>

#include <fmt/format.h>

#include "compiler/base/diagnostic.h"

namespace kueuec::language {

inline constexpr std::size_t max_tokens = 2'000'000;
inline constexpr std::size_t max_token_bytes = 4096;
inline constexpr std::size_t max_syntax_errors = 1000;
/// Of brackets, of a value, of imports, of policies that use policies, and of flavors that take members from
/// flavors.
inline constexpr std::size_t max_depth = 64;
/// Of all that is being expanded at one time.
inline constexpr std::size_t max_nesting = 512;

inline constexpr std::size_t max_column_name_bytes = 317;
inline constexpr std::size_t max_expansion = 5'000'000;

/// What an object counts for in the budget, where one term of a condition is 1.
inline constexpr std::size_t object_size = 8;
inline constexpr std::size_t statement_size = 4;
/// What a copy of some text adds to that.
constexpr std::size_t size_of(std::string_view text) { return text.size() / 32; }

inline Diagnostic too_deep(Span use) {
  return {Code::LimitExceeded, fmt::format("`use` can nest {} deep at most", max_depth), {{use}}};
}

/// Counts what is copied or visited, so that a small file cannot become a huge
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

  /// Reports a mistake that expansion can repeat, as when many queues use one policy. Messages take room too.
  void report(Diagnostic diagnostic) {
    std::size_t size = size_of(diagnostic.message);
    for (const Label& label : diagnostic.labels) size += object_size + size_of(label.text);
    if (spend(size + object_size, diagnostic.labels.front().span))
      diagnostics_->report(std::move(diagnostic));
  }

 private:
  Diagnostics* diagnostics_;
  std::size_t spent_ = 0;
};

}  // namespace kueuec::language
