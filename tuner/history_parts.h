#pragma once

// Cutting a history by time. All parts have its kinds.

#include "simulator/load.h"

namespace kueuec::tuner {

/// What a history that ended at `cut` would have had. A job must come before that.
simulator::Load part_before(simulator::Load load, Instant cut);
/// The cluster is not empty at `cut`, so the jobs that would still run come then, for the rest of their time.
simulator::Load part_after(simulator::Load load, Instant cut);

/// A few parts with equally many jobs, or the whole of a short history.
std::vector<simulator::Load> periods_of(simulator::Load load);

}  // namespace kueuec::tuner
