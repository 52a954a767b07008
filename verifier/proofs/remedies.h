#pragma once

// The proofs that rest on `reserve` and `protect` alone, whatever else a policy says.
// docs/internals/proofs.md gives the arguments.

#include "verifier/proofs/termination.h"

namespace kueuec::verifier {

/// Whether the rules leave no way to preempt for ever. `victims` are the queues that can lose a workload.
bool rules_end_preemption(const VerificationContext& context, QuotaNodeId root,
                          const UnsettledQueues& unsettled);

/// Whether each workload of the tree that quota is held for starts, and is evicted only so often.
bool holders_get_through(const VerificationContext& context, QuotaNodeId root);

/// Whether a copy of `sample`, or with null any admissible workload of the queue, reserves once it has
/// waited.
bool ends_up_holding(const VerificationContext& context, QueueId queue, const Sample* sample);

}  // namespace kueuec::verifier
