#pragma once

#include "simulator/load.h"
#include "tuner/options.h"
#include "tuner/proof_guard.h"
#include "tuner/settings.h"

namespace kueuec::tuner {

struct SearchCounts {
  std::size_t simulations = 0;
  std::size_t candidates = 0;
  /// Candidates that the verifier ruled out.
  std::size_t pruned = 0;
};

/// Local search from `start`, which the guard must accept, as it does the result. In each round some
/// neighbours race by successive halving, all on the same replications of the load.
Settings search(const Policy& given, Settings start, const QuotaSpace& space, const ProofGuard& guard,
                const simulator::Load& load, const Options& options, SearchCounts& counts);

}  // namespace kueuec::tuner
