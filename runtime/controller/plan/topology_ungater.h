#pragma once

// Which of an admitted Workload's gated pods may go now, and where to.

#include <vector>

#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

struct Ungating {
  const Pod* pod;
  /// The node labels of its domain. Empty if its pod set is not placed by topology.
  Labels domain;
};

/// Never more of a pod set than it has quota for, nor more in a domain than it was given there. A pod with a
/// rank gets the slot of that rank, if that is free.
std::vector<Ungating> pods_to_ungate(const ObservedState& observed);

/// Pods that were sent to a host which has since been replaced, and so can never be scheduled.
std::vector<const Pod*> stranded_pods(const ObservedState& observed);

}  // namespace kueuec::controller
