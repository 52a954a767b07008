#pragma once

// What counts as a violation of `priority-inversion` and of `keeps-quota`, in a run of the engine.

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// A job waits in a cluster at rest, and starts once some jobs of a lower priority end. Each is in its own
/// queue, or in one that still has all its nominal quota in use without it.
struct Inversion {
  JobId job;
  std::vector<JobId> lower;
};

/// At the end of the script, which it leaves as it was.
std::optional<Inversion> find_inversion(Simulator& simulator, QueueId queue);

/// A queue had all its nominal quota in use, and has less once another queue has evicted one of its jobs.
struct QuotaLoss {
  JobId victim;
  Outcome::Eviction eviction;
  FlavorResource flavor_resource;
  Amount left;
};

/// In any step of a script in which victims stop at once, and no pod finishes early.
std::optional<QuotaLoss> find_quota_loss(const Simulator& simulator, QueueId queue);

}  // namespace kueuec::verifier
