#pragma once

// The proof that preemptions come to an end. docs/internals/step-model.md gives the argument.

#include <set>
#include <string>

#include "verifier/model/tree_model.h"

namespace kueuec::verifier {

/// What is left of a tree once every queue is ruled out that can be shown to come to rest.
struct UnsettledQueues {
  /// These might preempt for ever. If there is none, the tree always settles.
  std::set<QueueId> preempting;
  /// Their workloads might be evicted for ever by another queue.
  std::set<QueueId> exposed;
  /// New workloads keep coming to every queue.
  bool has_arrivals = false;
  /// What was assumed in ruling out the others.
  SlowVictims slow_victims = SlowVictims::MayOverlap;
  Proof::Method method = Proof::Method::Ranking;
  /// Why the first of `preempting` is not ruled out.
  std::string doubt;

  bool is_empty() const { return preempting.empty() && !has_arrivals; }
  /// Of whatever follows from these being the only unsettled queues.
  Proof proof(Proof::Method how) const;
  Activity activity_of(const VerificationContext& context, QueueId queue) const;
  ActivityOf activity(const VerificationContext& context) const {
    return [&](QueueId queue) { return activity_of(context, queue); };
  }
};

/// Every queue that can preempt at all.
UnsettledQueues all_preempting(const VerificationContext& context, QuotaNodeId root);
/// Rules out as many more as it can.
UnsettledQueues narrow_down(const VerificationContext& context, QuotaNodeId root, UnsettledQueues unsettled,
                            SlowVictims slow_victims);

}  // namespace kueuec::verifier
