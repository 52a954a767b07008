#include "runtime/engine/rankings.h"

#include "runtime/engine/state.h"

namespace kueuec::engine {
namespace {

/// Above this many workloads, working out what each would leave costs more than it saves.
constexpr std::size_t max_examined = 128;

Rankings::Ranked rank(QuotaNodeId quota_node, const State& state) {
  const Share share = state.shares.of(quota_node, state.usage_cache);
  Rankings::Ranked entry{share, share, {}, quota_node};
  const QueueId queue = state.table->quota_nodes[quota_node].queue;
  if (!is_set(queue) || state.queues[queue].admitted.empty()) return entry;
  const PreemptionCandidates& admitted = state.queues[queue].admitted;
  entry.least = admitted.begin()->eviction_rank();
  if (admitted.size() > max_examined) return entry;
  entry.most_left = {};
  for (const PreemptionCandidate& candidate : admitted) {
    entry.most_left = std::max(entry.most_left, state.shares.of(quota_node, state.usage_cache,
                                                                state.holding_of(candidate.workload).quota));
  }
  return entry;
}

}  // namespace

Rankings::Rankings(const Table& table)
    : table_(&table), quota_nodes_(table.has_fair_sharing() ? table.quota_nodes.size() : 0) {}

void Rankings::touch(QuotaNodeId queue) {
  if (quota_nodes_.empty()) return;
  for (QuotaNodeId quota_node = queue; is_set(table_->quota_nodes[quota_node].parent);
       quota_node = table_->quota_nodes[quota_node].parent) {
    if (std::exchange(quota_nodes_[quota_node].is_stale, true)) return;
    stale_.push_back(quota_node);
  }
}

void Rankings::refresh(const State& state) {
  for (const QuotaNodeId id : stale_) {
    QuotaNode& quota_node = quota_nodes_[id];
    Ranking& ranking = quota_nodes_[table_->quota_nodes[id].parent].children;
    quota_node.is_stale = false;
    if (const std::optional<Ranked> old = std::exchange(quota_node.entry, std::nullopt)) ranking.erase(*old);
    if (state.shares.borrows(id, state.usage_cache))
      quota_node.entry = *ranking.insert(rank(id, state)).first;
  }
  stale_.clear();
}

Rankings::Tier Rankings::tier_from(QuotaNodeId cohort, Ranking::const_iterator first) const {
  constexpr EvictionRank most{true, std::numeric_limits<std::int32_t>::max(),
                              std::numeric_limits<std::int64_t>::max()};
  return {first, below(cohort).upper_bound({first->share, first->most_left, most, no_id<QuotaNodeId>})};
}

}  // namespace kueuec::engine
