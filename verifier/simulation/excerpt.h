#pragma once

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// A policy on which the simulator's script has the same outcome. It has only the trees that are submitted
/// to. In a wide one, what the idle queues lend is the quota of their cohort instead.
Policy excerpt_for(const Simulator& simulator);

}  // namespace kueuec::verifier
