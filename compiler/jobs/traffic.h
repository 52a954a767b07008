#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Reports each sample that `only` says is never submitted to its queue. The policy must be normalized.
void check_samples_against_traffic(const Policy& policy, Diagnostics& diagnostics);

}  // namespace kueuec
