#pragma once

// From a step that Z3 has found to the jobs that take it.

#include "verifier/model/step.h"
#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Plays a few small, round cases of the obligation's condition on the engine, and stops at one of which
/// `is_shown` holds.
bool bring_about(Simulator& simulator, const Obligation& obligation, const std::function<bool()>& is_shown);

}  // namespace kueuec::verifier
