#pragma once

// Recognising, on the engine, a job that may not reclaim one resource because it borrows another.

#include <optional>

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

struct Refusal {
  JobId job;
  FlavorResource borrowed;
};

/// At rest, the only job that waits in the queue has flavors on which each request is free or within nominal
/// quota. One of `resource` is not free, another is borrowed, and there would be victims if it were not.
std::optional<Refusal> find_refusal(Simulator& simulator, QueueId queue, ResourceId resource);

}  // namespace kueuec::verifier
