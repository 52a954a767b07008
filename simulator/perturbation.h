#pragma once

// Loads that might have come instead of a given one. They all have its kinds.

#include "simulator/load.h"

namespace kueuec::simulator {

/// Each job comes a little earlier or later, and runs a little longer or shorter. By how much depends only on
/// the job and the replication, so two loads are perturbed alike wherever they have the same jobs.
/// Replication 0 is the load as it is.
Load perturbed(Load load, std::size_t replication);

/// With so many percent more jobs of each kind, or fewer. A copy comes within an hour of its original.
Load grown(Load load, int percent);

}  // namespace kueuec::simulator
