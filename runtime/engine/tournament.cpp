#include "runtime/engine/tournament.h"

#include <algorithm>
#include <set>

namespace kueuec::engine {

Tournament::Tournament(State& state, std::span<const Contender> contenders)
    : state_(state),
      contenders_(contenders),
      root_(state.table->quota_node_of(contenders.front().queue).root) {
  const Table& table = *state.table;
  // A cohort's id is smaller than those of its children, so the largest has heard from all of them.
  std::set<QuotaNodeId> undecided;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const QuotaNodeId quota_node = table.queues[contenders[index].queue].quota_node;
    promote(quota_node, index);
    if (table.quota_nodes[quota_node].depth > 1) undecided.insert(table.quota_nodes[quota_node].parent);
  }
  while (!undecided.empty()) {
    const QuotaNodeId cohort = undecided.extract(std::prev(undecided.end())).value();
    promote(cohort, matches_[cohort].front().contender);
    if (table.quota_nodes[cohort].depth > 1) undecided.insert(table.quota_nodes[cohort].parent);
  }
}

bool Tournament::loses_to(const Bid& a, const Bid& b) const {
  if (a.borrows != b.borrows) return a.borrows;
  if (a.share != b.share) return a.share > b.share;
  if (a.rank != b.rank) return a.rank < b.rank;
  if (a.queued != b.queued) return a.queued > b.queued;
  return state_.is_served_before(contenders_[b.contender].workload, contenders_[a.contender].workload);
}

Tournament::Bid Tournament::bid_of(QuotaNodeId quota_node, std::size_t contender) {
  UsageCache& usage_cache = state_.usage_cache;
  const auto& [workload, queue, charges] = contenders_[contender];
  const Charges& request = *charges;
  Bid bid{
      .rank = state_.rank_of(workload), .queued = state_.records[workload].queued, .contender = contender};
  if (quota_node == state_.table->queues[queue].quota_node) {
    bid.borrows = usage_cache.would_borrow(request);
    bid.share = state_.shares.of(quota_node, usage_cache, {}, request);
    return bid;
  }
  usage_cache.add(request);
  const auto is_borrowed = [&](const Charge& charge) {
    return charge.amount.is_positive() &&
           usage_cache.borrows(usage_cache.find(quota_node, usage_cache.quota(charge.slot).flavor_resource));
  };
  bid.borrows = std::ranges::any_of(request, is_borrowed);
  bid.share = state_.shares.of(quota_node, usage_cache);
  usage_cache.subtract(request);
  return bid;
}

void Tournament::promote(QuotaNodeId quota_node, std::size_t contender) {
  const Bid bid = bid_of(quota_node, contender);
  // A queue without a cohort has a match of its own.
  std::vector<Bid>& match =
      matches_[quota_node == root_ ? root_ : state_.table->quota_nodes[quota_node].parent];
  match.push_back(bid);
  std::ranges::push_heap(match, [&](const Bid& a, const Bid& b) { return loses_to(a, b); });
}

std::optional<std::size_t> Tournament::next() {
  const Table& table = *state_.table;
  if (last_winner_) {
    for (QuotaNodeId cohort = table.quota_node_of(contenders_[*last_winner_].queue).parent;
         is_set(cohort) && cohort != root_; cohort = table.quota_nodes[cohort].parent) {
      if (!matches_[cohort].empty()) promote(cohort, matches_[cohort].front().contender);
    }
  }
  if (matches_[root_].empty()) return std::nullopt;

  last_winner_ = matches_[root_].front().contender;
  QuotaNodeId quota_node = table.queues[contenders_[*last_winner_].queue].quota_node;
  do {
    if (quota_node != root_) quota_node = table.quota_nodes[quota_node].parent;
    std::vector<Bid>& match = matches_[quota_node];
    std::ranges::pop_heap(match, [&](const Bid& a, const Bid& b) { return loses_to(a, b); });
    match.pop_back();
  } while (quota_node != root_);
  return last_winner_;
}

}  // namespace kueuec::engine
