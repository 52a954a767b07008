#pragma once

// What Kueue does and this controller does not. Each is a clause, for the log or for a shadow's report.

#include <string>
#include <vector>

#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// For a Workload that exists.
std::vector<std::string> limits_met_by(const ObservedState& observed);

}  // namespace kueuec::controller
