#pragma once

// What the verifier takes from a history.

#include "simulator/load.h"
#include "verifier/verifier.h"

namespace kueuec::simulator {

/// Adds a sample to the policy for each kind of job in the history that it has a queue for. Then runs the
/// history, and returns the first few loops that it meets.
std::vector<verifier::ObservedLoop> add_history(Policy& policy, const Load& load, unsigned threads);

}  // namespace kueuec::simulator
