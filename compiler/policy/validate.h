#pragma once

#include <cstddef>

#include "compiler/base/diagnostic.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// The most priorities at which one queue's rules may change their answer. The table grows with its square.
inline constexpr std::size_t max_priority_cuts = 32;

/// Reports whatever Kueue's API would refuse in any one object. A name that dangles is not refused.
void validate(const Policy& policy, Diagnostics& diagnostics);

void validate(const Workload& workload, Diagnostics& diagnostics);

}  // namespace kueuec
