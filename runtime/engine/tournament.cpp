#include "runtime/engine/tournament.h"

#include <algorithm>
#include <set>

namespace kueuec::engine {

Tournament::Tournament(State& state, std::span<const Contender> contenders)
    : state_(state), contenders_(contenders), root_(state.table->holder_of(contenders.front().queue).root) {
  const Table& table = *state.table;
  // A cohort's id is smaller than those of its children, so the largest has heard from all of them.
  std::set<HolderId> undecided;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const HolderId holder = table.queues[contenders[index].queue].holder;
    promote(holder, index);
    if (holder != root_) undecided.insert(table.holders[holder].parent);
  }
  while (undecided.size() > 1 || (!undecided.empty() && *undecided.begin() != root_)) {
    const HolderId cohort = undecided.extract(std::prev(undecided.end())).value();
    promote(cohort, matches_[cohort].front().contender);
    undecided.insert(table.holders[cohort].parent);
  }
}

bool Tournament::loses_to(const Bid& a, const Bid& b) const {
  if (a.borrows != b.borrows) return a.borrows;
  if (a.share != b.share) return a.share > b.share;
  return state_.is_served_before(contenders_[b.contender].workload, contenders_[a.contender].workload);
}

void Tournament::promote(HolderId holder, std::size_t contender) {
  Ledger& ledger = state_.ledger;
  const Charges& request = *contenders_[contender].request;
  ledger.add(request);
  const auto is_borrowed = [&](const Charge& charge) {
    return charge.amount.is_positive() && ledger.borrows(ledger.find(holder, ledger.quota(charge.slot).cell));
  };
  const Bid bid{std::ranges::any_of(request, is_borrowed), state_.shares.of(holder, ledger), contender};
  ledger.subtract(request);

  // A queue without a cohort has a match of its own.
  std::vector<Bid>& match = matches_[holder == root_ ? root_ : state_.table->holders[holder].parent];
  match.push_back(bid);
  std::ranges::push_heap(match, [&](const Bid& a, const Bid& b) { return loses_to(a, b); });
}

std::optional<std::size_t> Tournament::next() {
  const Table& table = *state_.table;
  if (last_winner_) {
    for (HolderId cohort = table.holder_of(contenders_[*last_winner_].queue).parent;
         is_set(cohort) && cohort != root_; cohort = table.holders[cohort].parent) {
      if (!matches_[cohort].empty()) promote(cohort, matches_[cohort].front().contender);
    }
  }
  if (matches_[root_].empty()) return std::nullopt;

  last_winner_ = matches_[root_].front().contender;
  HolderId holder = table.queues[contenders_[*last_winner_].queue].holder;
  do {
    if (holder != root_) holder = table.holders[holder].parent;
    std::vector<Bid>& match = matches_[holder];
    std::ranges::pop_heap(match, [&](const Bid& a, const Bid& b) { return loses_to(a, b); });
    match.pop_back();
  } while (holder != root_);
  return last_winner_;
}

}  // namespace kueuec::engine
