#pragma once

// The proofs of `priority-inversion` and of `keeps-quota`.

#include "verifier/proofs/evictability.h"

namespace kueuec::verifier {

/// Whether a workload of `other` can have a lower priority than one of `queue`, and hold quota that the queue
/// could have: in the queue itself, or by borrowing.
bool may_hold_quota_below(const VerificationContext& context, QueueId other, QueueId queue);

/// That a workload which lower priorities keep from fitting preempts them.
ProofAttempt prove_no_inversion(const VerificationContext& context, QueueId queue);

/// `preemptors` are all that other queues have.
ProofAttempt prove_keeps_quota(const VerificationContext& context, QueueId queue,
                               std::span<const Preemptor> preemptors);

}  // namespace kueuec::verifier
