#pragma once

#include <string>

#include "verifier/proofs/trees.h"

namespace kueuec::verifier {

struct Finding {
  /// False if no workload fits the nominal quota, so that there is nothing to guarantee.
  bool has_subject = false;
  bool is_violated = false;
  ProofAttempt proof = std::unexpected("nothing was tried");
  /// See `Result::covered`.
  std::string covered;
  Duration delay;
};

/// Decides whether the workloads at or below a queue or a cohort get its nominal quota. A violation is left
/// in the simulator.
Finding decide_guarantee(Trees& trees, Simulator& simulator, QuotaNodeId owner);

}  // namespace kueuec::verifier
