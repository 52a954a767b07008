#pragma once

// The proof that a workload which has preempted is admitted. docs/internals/step-model.md gives the argument.

#include "verifier/model/step.h"

namespace kueuec::verifier {

/// What can keep the workload waiting for ever once it has preempted. From then on, the step's `request`
/// stands for the size and the flavors for which it last did so.
std::optional<Obligation> find_preemption_in_vain(const StepPtr& step);

/// What can have a workload preempt for ever, if it is never evicted and stays ahead of its queue's victims.
std::optional<Obligation> find_endless_preemption(const VerificationContext& context,
                                                  const PendingWorkload& pending, const ActivityOf& activity,
                                                  SlowVictims slow_victims);

}  // namespace kueuec::verifier
