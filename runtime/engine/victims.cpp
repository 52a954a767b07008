#include "runtime/engine/victims.h"

#include <algorithm>

namespace kueuec::engine {

Candidates::Candidates(const State& state, const Need& need, QueueId queue)
    : state_(&state),
      need_(&need),
      queue_(queue),
      decision_(&state.table->decision(
          need.queue, queue == need.queue ? PreemptionScope::Own : PreemptionScope::Borrowers)),
      admitted_(&state.queues[queue].admitted),
      next_(admitted_->end()) {
  if (!decision_->allows_anything() || !state.table->queues[queue].is_active()) return;
  if (state.table->queues[queue].orders_by_usage) {
    by_usage_ = std::make_shared<PreemptionCandidates>(admitted_->key_comp());
    for (PreemptionCandidate candidate : *admitted_) {
      candidate.usage = state.local_queue_of(candidate.workload).score;
      by_usage_->insert(candidate);
    }
    admitted_ = by_usage_.get();
  }
  next_ = admitted_->begin();
  skip_ineligible();
}

void Candidates::pop() {
  ++next_;
  skip_ineligible();
}

void Candidates::skip_ineligible() {
  const std::int32_t priority = state_->shape_of(need_->preemptor).priority;
  const auto is_contested = [&](const Charge& charge) {
    return std::ranges::contains(need_->contested, state_->usage_cache.quota(charge.slot).flavor_resource);
  };
  for (; !empty(); ++next_) {
    // Priorities only rise from here on, so one that is out of reach ends the search.
    if (!next_->evicted && !by_usage_ && !decision_->reaches(priority, next_->priority)) break;
    const Question question = question_about(*need_, *next_);
    // Nothing is saved by protecting one that is already stopping.
    if (says_yes(*state_, *decision_, question) &&
        std::ranges::any_of(state_->holding_of(next_->workload).quota, is_contested) &&
        (next_->evicted || find_rule(*state_, queue_, Verb::Protect, question) == nullptr)) {
      return;
    }
  }
  next_ = admitted_->end();
}

Eviction::~Eviction() {
  for (const Victim& victim : victims_) state_.take(state_.holding_of(victim.workload));
}

void Eviction::add(Victim victim) {
  state_.give_back(state_.holding_of(victim.workload));
  victims_.push_back(victim);
}

bool Eviction::makes_room() const {
  const auto would_borrow = [&](const Charge& charge) {
    return state_.usage_cache.borrows(charge.slot, charge.amount);
  };
  if (borrowing_ == Borrowing::Forbidden && std::ranges::any_of(need_.demand, would_borrow)) return false;
  return state_.usage_cache.has_room_for(need_.demand) &&
         (need_.placements.empty() || state_.placer.place(*state_.table, need_.placements, View::Actual));
}

Victims Eviction::finish() {
  for (std::size_t index = victims_.size() - 1; index-- > 0;) {
    const Holding& holding = state_.holding_of(victims_[index].workload);
    state_.take(holding);
    if (makes_room()) {
      victims_.erase(victims_.begin() + index);
    } else {
      state_.give_back(holding);
    }
  }
  return victims_;
}

}  // namespace kueuec::engine
