#pragma once

// What the pods of a gated kind come to, as one job.

#include <cstdint>
#include <vector>

#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// `observed` must have its job and its pods.
JobState state_of_pods(const ObservedState& observed);

/// How the pods of a group fill its places: those of its Workload or, before it has one, of its size.
struct Membership {
  std::vector<const Pod*> members;
  /// There is no place for these.
  std::vector<const Pod*> excess;
  /// Lost pods whose places are taken again. The others keep their Workload from being collected.
  std::vector<const Pod*> replaced;
  /// Whether pods must come before it can run.
  bool is_short = false;
};

Membership membership_of(const ObservedState& observed);

}  // namespace kueuec::controller
