#pragma once

// What a load would hold if no job had to wait.

#include "simulator/figures.h"
#include "verifier/context/context.h"

namespace kueuec::simulator {

/// Sets the peak demand in the cluster's usage, and the largest requests of each queue. A job that can run on
/// several flavors counts on each of them, in proportion to what its queue used there. The context's samples
/// are the load's kinds.
void measure_demand(const verifier::VerificationContext& context, const Load& load, Simulation& simulation);

}  // namespace kueuec::simulator
