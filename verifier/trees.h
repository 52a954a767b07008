#pragma once

#include "verifier/cycle_graph.h"
#include "verifier/hunt.h"
#include "verifier/memo.h"
#include "verifier/termination.h"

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
  /// Among a queue and the queues that are likeliest to matter to it. In a small tree, that is all of them.
  Hunt& hunt(const World& world, QueueId queue, Hunt::Jobs jobs);

 private:
  Memo<HolderId, std::optional<CycleGraph>> graphs_;
  Memo<HolderId, Unrest> unrests_;
  Memo<std::pair<std::vector<QueueId>, Hunt::Jobs>, std::unique_ptr<Hunt>> hunts_;
};

}  // namespace kueuec::verifier
