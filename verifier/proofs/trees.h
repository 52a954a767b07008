#pragma once

#include "verifier/memo.h"
#include "verifier/model/suspects.h"
#include "verifier/proofs/cycle_graph.h"

namespace kueuec::verifier {

/// What several checks need to know about a tree, worked out when the first one asks. Threads may share it.
///
/// Each function may empty the simulator.
class Trees {
 public:
  /// Null if the tree has none.
  const CycleGraph* graph(Simulator& simulator, QuotaNodeId root);
  /// What neither the ranking nor the graph rules out.
  const Suspects& suspects(Simulator& simulator, QuotaNodeId root, SlowVictims slow_victims);
  bool lets_holders_through(const VerificationContext& context, QuotaNodeId root);

 private:
  Memo<QuotaNodeId, std::optional<CycleGraph>> graphs_;
  Memo<QuotaNodeId, Suspects> suspects_;
  Memo<QuotaNodeId, Suspects> suspects_without_overlap_;
  Memo<QuotaNodeId, bool> holders_;
};

}  // namespace kueuec::verifier
