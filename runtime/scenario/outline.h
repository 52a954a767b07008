#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/value.h"

namespace kueuec {

/// A scenario in JSON whose steps' objects are left as text, to be parsed one at a time. Nothing has a span.
struct Outline {
  /// Each `apply` is empty.
  Value scenario;
  /// For each step, the text of each item of its `apply`.
  std::vector<std::vector<std::string_view>> applied;
};

/// Nothing unless the text is one JSON object with a list of steps. It is padded with spaces, and the outline
/// points into it.
std::optional<Outline> read_outline(std::string& text);

}  // namespace kueuec
