#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// The most priorities at which one queue's rules may change their answer. The table grows with its square.
inline constexpr std::size_t max_priority_cuts = 32;

/// Reports the rules of a queue that cannot be made rows of a table.
void check_rules(const Queue& queue, Diagnostics& diagnostics);

}  // namespace kueuec
