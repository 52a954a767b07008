#pragma once

// Whether a running workload can be evicted, and by whom.

#include <vector>

#include "verifier/model/usage_model.h"

namespace kueuec::verifier {

/// False only if no run of the policy evicts a copy of `sample`, or with null any workload, from the queue.
bool may_be_preempted(const VerificationContext& context, QueueId queue, const Sample* sample);

/// Whether the queue seeks victims for more than its nominal quota: by a rule, or on the strength of a cohort
/// below the root.
bool evicts_beyond_quota(const Table& table, QueueId queue);

/// A kind of workload of which it was not ruled out that it evicts the victim.
struct Preemptor {
  QueueId queue;
  /// Null for any workload of its queue.
  const Sample* sample;
  /// Priorities, and an order of arrival, at which a rule allows it.
  Facts facts;
  /// The flavor resources that it can be short of and still look for victims.
  std::vector<FlavorResource> contested;
  /// Those of them that the victim can hold, and be evicted for.
  std::vector<FlavorResource> shared;
};

/// The first `most` of them, beginning with the victim's own queue. The tree must not be in doubt.
std::vector<Preemptor> find_preemptors(const VerificationContext& context, QueueId queue,
                                       const Sample* sample, std::size_t most);

/// That the queue and the cohorts above it borrow what they must for the preemptor to reach into it.
/// `extra` is more of `extra_cell`.
Term is_exposed(const Table& table, smt::Solver& solver, UsageModel& model, QueueId queue,
                const Preemptor& preemptor, FlavorResource extra_flavor_resource = {},
                const Leaves& extra = {});

/// That a copy of `sample`, or with null any workload, holds one of these flavor resources in the queue.
Term holds_any(smt::Solver& solver, const UsageModel& model, QueueId queue, const Sample* sample,
               std::span<const FlavorResource> flavor_resources);

}  // namespace kueuec::verifier
