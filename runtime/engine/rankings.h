#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "runtime/engine/shares.h"

namespace kueuec::engine {

struct State;

/// How well a workload is protected from eviction, short of the tie-break by identity. The default is less
/// than any workload's.
struct EvictionRank {
  bool is_staying = false;
  std::int32_t priority = std::numeric_limits<std::int32_t>::min();
  /// Its time of reservation, negated.
  std::int64_t age = std::numeric_limits<std::int64_t>::min();

  auto operator<=>(const EvictionRank&) const = default;
};

/// The children of each cohort that borrow, in the order in which fair sharing looks to them for victims.
///
/// Only those that have changed are ranked again, so a search in a wide cohort does not pay for its width.
class Rankings {
 public:
  /// Fair sharing makes shares equal, so a ranking has long ties. The two bounds let a search pass over them.
  struct Ranked {
    Share share;
    /// No one eviction leaves it a higher share than this.
    Share most_left;
    /// None of its workloads has less.
    EvictionRank least;
    QuotaNodeId quota_node;

    bool operator<(const Ranked& other) const {
      return std::tie(other.share, other.most_left, least, quota_node) <
             std::tie(share, most_left, other.least, other.quota_node);
    }
  };
  using Ranking = std::set<Ranked>;
  /// Neighbours in a ranking that have the same `share` and `most_left`.
  using Tier = std::ranges::subrange<Ranking::const_iterator>;

  explicit Rankings(const Table& table);

  /// The usage or the workloads of a queue have changed.
  void touch(QuotaNodeId queue);
  void refresh(const State& state);
  /// As of the last `refresh`.
  const Ranking& below(QuotaNodeId cohort) const { return quota_nodes_[cohort].children; }
  Tier tier_from(QuotaNodeId cohort, Ranking::const_iterator first) const;

 private:
  struct QuotaNode {
    Ranking children;
    /// Its entry in its parent's ranking.
    std::optional<Ranked> entry;
    bool is_stale = false;
  };

  const Table* table_;
  /// Empty without fair sharing.
  Store<QuotaNodeId, QuotaNode> quota_nodes_;
  std::vector<QuotaNodeId> stale_;
};

}  // namespace kueuec::engine
