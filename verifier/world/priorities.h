#pragma once

// What preemption rules allow, over all the priorities that can occur.

#include "verifier/world/world.h"

namespace kueuec::verifier {

/// From the lowest to the highest.
using Priorities = std::pair<std::int32_t, std::int32_t>;

/// Of a sample, or with null of any workload of the queue.
Priorities priorities_of(const World& world, QueueId queue, const Sample* sample);

/// Priorities, and an order of arrival, at which a decision says yes.
std::optional<Facts> find_allowed(const Decision& decision, Priorities preemptors, Priorities victims);

/// Whether a rule of one queue allows some workload of it to evict some workload of another, or of itself.
bool may_evict(const World& world, QueueId preemptor, QueueId victim);

/// Whether a preemptor always stands before its victims, by priority and then by age.
bool evicts_only_those_behind(const Decision& decision);

}  // namespace kueuec::verifier
