#include "runtime/engine/rankings.h"

#include "runtime/engine/state.h"

namespace kueuec::engine {
namespace {

/// Above this many workloads, working out what each would leave costs more than it saves.
constexpr std::size_t max_examined = 128;

Rankings::Ranked rank(HolderId holder, const State& state) {
  const Share share = state.shares.of(holder, state.ledger);
  Rankings::Ranked entry{share, share, {}, holder};
  const QueueId queue = state.table->holders[holder].queue;
  if (!is_set(queue) || state.queues[queue].occupants.empty()) return entry;
  const Occupants& occupants = state.queues[queue].occupants;
  entry.least = occupants.begin()->seniority();
  if (occupants.size() > max_examined) return entry;
  entry.most_left = {};
  for (const Occupant& occupant : occupants) {
    entry.most_left = std::max(
        entry.most_left, state.shares.of(holder, state.ledger, state.holding_of(occupant.workload).quota));
  }
  return entry;
}

}  // namespace

Rankings::Rankings(const Table& table)
    : table_(&table), holders_(table.has_fair_sharing() ? table.holders.size() : 0) {}

void Rankings::touch(HolderId queue) {
  if (holders_.empty()) return;
  for (HolderId holder = queue; is_set(table_->holders[holder].parent);
       holder = table_->holders[holder].parent) {
    if (std::exchange(holders_[holder].is_stale, true)) return;
    stale_.push_back(holder);
  }
}

void Rankings::refresh(const State& state) {
  for (const HolderId id : stale_) {
    Holder& holder = holders_[id];
    Ranking& ranking = holders_[table_->holders[id].parent].children;
    holder.is_stale = false;
    if (const std::optional<Ranked> old = std::exchange(holder.entry, std::nullopt)) ranking.erase(*old);
    if (state.shares.borrows(id, state.ledger)) holder.entry = *ranking.insert(rank(id, state)).first;
  }
  stale_.clear();
}

Rankings::Tier Rankings::tier_from(HolderId cohort, Ranking::const_iterator first) const {
  constexpr Seniority most{true, std::numeric_limits<std::int32_t>::max(),
                           std::numeric_limits<std::int64_t>::max()};
  return {first, below(cohort).upper_bound({first->share, first->most_left, most, no_id<HolderId>})};
}

}  // namespace kueuec::engine
