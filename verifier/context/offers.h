#pragma once

// Which flavors a pod set could ever be given.

#include "compiler/table/eligibility.h"

namespace kueuec::verifier {

/// The fewest pods that it can be admitted with.
std::int32_t fewest_pods(const PodSetSpec& pod_set);

/// Whether the flavor suits the pod set, which at its smallest is within the queue's ceilings there.
bool may_be_given(const Table& table, const Offer& offer, const PodSetSpec& pod_set);

/// The flavors that some pod set of a workload could be given. Empty if one of them could be given none.
std::vector<FlavorId> flavors_within_reach(const Table& table, QueueId queue, const WorkloadSpec& spec);

}  // namespace kueuec::verifier
