#pragma once

// The proof that preemptions come to an end. docs/proofs.md gives the argument.

#include <set>
#include <string>

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// What is left of a tree once every queue is ruled out that can be shown to come to rest.
struct LoopSuspects {
  /// These might preempt for ever. If there is none, the tree always settles.
  std::set<QueueId> preempting;
  /// Their workloads might be evicted for ever by another queue.
  std::set<QueueId> exposed;
  /// Why the first of `preempting` is not ruled out.
  std::string doubt;
  /// Set exactly when there is no suspect.
  std::optional<Proof> proof;

  /// Whether the queue's heads might go on booking quota that they can have.
  bool disturbs(QueueId queue) const { return preempting.contains(queue) || exposed.contains(queue); }
};

/// With `within_quota`, for the runs in which that queue's jobs together fit its nominal quota.
LoopSuspects find_suspects(const VerificationContext& context, QuotaNodeId root,
                           QueueId within_quota = no_id<QueueId>);

}  // namespace kueuec::verifier
