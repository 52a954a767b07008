#pragma once

#include "verifier/search/plot.h"

namespace kueuec::verifier {

/// Plots after known causes of trouble that take too many jobs, of too exact a size, to be come upon by
/// chance. Each is cast from these queues in every way that their rules allow. Only the engine can tell
/// whether one works.
std::vector<Plot> openings(const World& world, std::span<const QueueId> queues, Playwright::Cast cast);

}  // namespace kueuec::verifier
