#pragma once

// The proof that a workload which fits unused nominal quota is admitted. docs/internals/step-model.md gives
// the argument.

#include "verifier/model/step.h"
#include "verifier/proofs/termination.h"

namespace kueuec::verifier {

/// A workload that is the only one to wait at or below `owner`, and has a claim on its quota.
struct EntitledWorkload {
  PendingWorkload pending;
  QuotaNodeId owner;
  /// Whether all else in its queue has ended.
  bool is_alone_in_queue = false;
};

/// What can leave it waiting in a cluster that has come to rest.
std::optional<Obligation> find_denial_at_rest(const VerificationContext& context,
                                              const EntitledWorkload& entitled);
/// What can keep it from running for good while the unsettled queues go on preempting.
std::optional<Obligation> find_denial_in_loop(const VerificationContext& context,
                                              const EntitledWorkload& entitled,
                                              const UnsettledQueues& unsettled);
/// Whether a head that cannot reclaim keeps others from borrowing its quota anew, so that it fits once the
/// workloads that run now have ended.
bool outwaits_borrowers(const VerificationContext& context, const EntitledWorkload& entitled);

}  // namespace kueuec::verifier
