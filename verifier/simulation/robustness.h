#pragma once

// A live scheduler sees events one at a time, victims stop in any order, and a requeue comes a second late.
// So a violation is tried under several schedules, to tell what a user can make happen from what takes luck.

#include <functional>

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// What the simulator's script needs, as far as one can tell without playing it differently.
Counterexample needs_of(const Simulator& simulator);

/// Whether `is_shown` holds of the simulator's script under some schedule that Kueue has, with no two events
/// at one moment. It leaves any script in the simulator.
bool happens_live(Simulator& simulator, const std::function<bool()>& is_shown);

/// `is_shown` must hold of the simulator. Shrinks its script, but never into one that takes more luck, and
/// leaves it under the schedule that is likeliest to come true on a cluster.
Counterexample minimize(Simulator& simulator, const std::function<bool()>& is_shown);

}  // namespace kueuec::verifier
