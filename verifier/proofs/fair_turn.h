#pragma once

#include <string>

#include "verifier/proofs/trees.h"

namespace kueuec::verifier {

/// Why it is not shown that every copy of an admissible sample, or every admissible workload of the queue,
/// gets to its end. Empty if it is. docs/proofs.md gives the
/// argument.
std::string doubt_fair_turn(Trees& trees, Simulator& simulator, QueueId queue, const Sample* sample);

}  // namespace kueuec::verifier
