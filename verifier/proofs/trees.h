#pragma once

#include "verifier/memo.h"
#include "verifier/proofs/cycle_graph.h"
#include "verifier/proofs/termination.h"

namespace kueuec::verifier {

/// What several checks need to know about a tree, worked out when the first one asks. Threads may share it.
///
/// Each function may empty the simulator.
class Trees {
 public:
  /// Null if the tree has none.
  const CycleGraph* graph(Simulator& simulator, QuotaNodeId root);
  /// What neither the ranking nor the graph rules out.
  const LoopSuspects& suspects(Simulator& simulator, QuotaNodeId root);
  bool lets_holders_through(const VerificationContext& context, QuotaNodeId root);

 private:
  Memo<QuotaNodeId, std::optional<CycleGraph>> graphs_;
  Memo<QuotaNodeId, LoopSuspects> suspects_;
  Memo<QuotaNodeId, bool> holders_;
};

}  // namespace kueuec::verifier
