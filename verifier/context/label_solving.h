#pragma once

#include <optional>
#include <span>

#include "compiler/base/labels.h"

namespace kueuec::verifier {

/// `fixed`, with the fewest labels added that make it pass the tests. Nothing if none would.
std::optional<Labels> extend_to_match(Labels fixed, const Labels& wanted,
                                      std::span<const Requirement> requirements);

}  // namespace kueuec::verifier
