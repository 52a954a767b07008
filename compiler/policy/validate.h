#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Reports whatever Kueue's API would refuse in any one object. A name that dangles is not refused.
void validate(const Policy& policy, Diagnostics& diagnostics);

void validate(const Workload& workload, Diagnostics& diagnostics);

}  // namespace kueuec
