#pragma once

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Looks for a run at the end of which a job fits the unused nominal quota of `queue`, would be admitted to
/// an empty cluster, and finds no room on the nodes. Leaves it in the simulator, shrunk, and returns that
/// job.
std::optional<JobId> fragment_nodes(Simulator& simulator, QueueId queue);

}  // namespace kueuec::verifier
