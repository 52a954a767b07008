#pragma once

#include "verifier/memo.h"
#include "verifier/proofs/cycle_graph.h"
#include "verifier/proofs/termination.h"

namespace kueuec::verifier {

/// What several checks need to know about a tree, worked out when the first one asks. Threads may share it.
///
/// Each function may empty the rehearsal.
class Trees {
 public:
  /// Null if the tree has none.
  const CycleGraph* graph(Rehearsal& rehearsal, HolderId root);
  /// What neither the ranking nor the graph rules out.
  const Unrest& unrest(Rehearsal& rehearsal, HolderId root);
  bool lets_holders_through(const World& world, HolderId root);

 private:
  Memo<HolderId, std::optional<CycleGraph>> graphs_;
  Memo<HolderId, Unrest> unrests_;
  Memo<HolderId, bool> holders_;
};

}  // namespace kueuec::verifier
