#pragma once

#include "verifier/base/memo.h"
#include "verifier/proofs/cycle_graph.h"
#include "verifier/proofs/termination.h"
#include "verifier/search/fuzzer.h"

namespace kueuec::verifier {

/// What several checks need to know about a tree, worked out when the first one asks. Threads may share it.
///
/// Each function may empty the simulator.
class Trees {
 public:
  /// Null if the tree has none.
  const CycleGraph* graph(Simulator& simulator, QuotaNodeId root);
  /// What neither the ranking nor the graph rules out.
  const UnsettledQueues& unsettled(Simulator& simulator, QuotaNodeId root, SlowVictims slow_victims);
  /// The first live queue of a tree with the same rules as this one, and with quota that is limited alike.
  QueueId first_of_its_kind(const VerificationContext& context, QueueId queue);
  /// Of such a queue: the pattern that shows the likeliest violation of its guarantee.
  Memo<QueueId, std::optional<KnownSeed>>& precedents() { return precedents_; }
  bool lets_holders_through(const VerificationContext& context, QuotaNodeId root);

 private:
  Memo<QuotaNodeId, std::optional<CycleGraph>> graphs_;
  Memo<QuotaNodeId, UnsettledQueues> unsettled_;
  Memo<QuotaNodeId, UnsettledQueues> unsettled_without_overlap_;
  Memo<QuotaNodeId, bool> holders_;
  Memo<QuotaNodeId, std::map<QueueId, QueueId>> kinds_;
  Memo<QueueId, std::optional<KnownSeed>> precedents_;
};

}  // namespace kueuec::verifier
