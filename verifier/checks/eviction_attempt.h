#pragma once

#include "verifier/proofs/evictability.h"
#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Has Z3 find a state in which a copy of `victim`, or with null any workload of the queue, is in the
/// preemptor's way over one flavor resource. Then plays that state and the preemptor, from an empty cluster.
void attempt_eviction(Simulator& simulator, QueueId queue, const Sample* victim, const Preemptor& preemptor,
                      FlavorResource flavor_resource);

}  // namespace kueuec::verifier
