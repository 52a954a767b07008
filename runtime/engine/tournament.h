#pragma once

#include <span>
#include <vector>

#include <llvm/ADT/DenseMap.h>

#include "runtime/engine/state.h"

namespace kueuec::engine {

/// The order in which the heads of one tree are served under fair sharing.
///
/// Each cohort sends up the best of its children's contenders. Serving one changes only the shares on its own
/// path, so only those matches are played again.
class Tournament {
 public:
  struct Contender {
    WorkloadId workload;
    QueueId queue;
    const Charges* request;
  };

  /// There is at least one contender, and at most one for each queue.
  Tournament(State& state, std::span<const Contender> contenders);

  /// The position of the next to be served, judged by the usage as it is now. Nothing when all have been.
  std::optional<std::size_t> next();

 private:
  /// A contender, judged by the child of the cohort through which it came.
  struct Bid {
    bool borrows;
    Share share;
    /// The first keys of `State::is_served_before`, which decide most ties.
    std::int64_t rank;
    Instant queued;
    std::size_t contender;
  };

  Bid bid_of(QuotaNodeId quota_node, std::size_t contender);
  bool loses_to(const Bid& a, const Bid& b) const;
  /// Enters a quota node's best contender in its parent's match.
  void promote(QuotaNodeId quota_node, std::size_t contender);

  State& state_;
  std::span<const Contender> contenders_;
  QuotaNodeId root_;
  /// A heap for each cohort.
  llvm::DenseMap<QuotaNodeId, std::vector<Bid>> matches_;
  std::optional<std::size_t> last_winner_;
};

}  // namespace kueuec::engine
