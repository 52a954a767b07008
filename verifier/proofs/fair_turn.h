#pragma once

#include <string>

#include "verifier/proofs/trees.h"

namespace kueuec::verifier {

/// That every copy of an admissible sample, or every admissible workload of the queue, gets to its end.
/// docs/internals/proofs.md gives the argument.
ProofAttempt prove_fair_turn(Trees& trees, Simulator& simulator, QueueId queue, const Sample* sample);

}  // namespace kueuec::verifier
