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
  if (admitted_->empty() || !decision_->allows_anything() || !state.table->queues[queue].is_active()) return;
  if (state.table->queues[queue].orders_by_usage) {
    by_usage_ = std::make_shared<PreemptionCandidates>(admitted_->key_comp());
    for (PreemptionCandidate candidate : *admitted_) {
      candidate.usage = state.local_queue_of(candidate.workload).score;
      by_usage_->insert(candidate);
    }
    admitted_ = by_usage_.get();
  }
  for (const FlavorResource flavor_resource : need.contested)
    flavors_ |= PreemptionCandidate::bit_of(flavor_resource.flavor);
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
    if ((next_->flavors & flavors_) == 0) continue;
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
  for (std::size_t index = 0; index < victims_.size(); ++index) {
    const Holding& holding = state_.holding_of(victims_[index].workload);
    state_.usage_cache.add(holding.quota);
    if (index < off_nodes_) state_.nodes.take(holding.nodes, View::Actual);
  }
}

void Eviction::add(Victim victim) {
  state_.usage_cache.subtract(state_.holding_of(victim.workload).quota);
  victims_.push_back(victim);
}

bool Eviction::has_quota() const {
  const auto would_borrow = [&](const Charge& charge) {
    return state_.usage_cache.borrows(charge.slot, charge.amount);
  };
  if (borrowing_ == Borrowing::Forbidden && std::ranges::any_of(need_.demand, would_borrow)) return false;
  return state_.usage_cache.has_room_for(need_.demand);
}

bool Eviction::makes_room() {
  if (!has_quota()) return false;
  if (need_.placements.empty()) return true;
  for (; off_nodes_ < victims_.size(); ++off_nodes_)
    state_.nodes.give_back(state_.holding_of(victims_[off_nodes_].workload).nodes, View::Actual);
  return state_.placer.fits(*state_.table, need_.placements, View::Actual);
}

bool Eviction::has_nodes_beside(const Holding& spared) {
  if (need_.placements.empty()) return true;
  state_.nodes.take(spared.nodes, View::Actual);
  if (state_.placer.fits(*state_.table, need_.placements, View::Actual)) {
    --off_nodes_;
    return true;
  }
  state_.nodes.give_back(spared.nodes, View::Actual);
  return false;
}

Victims Eviction::finish() {
  for (std::size_t index = victims_.size() - 1; index-- > 0;) {
    const Holding& holding = state_.holding_of(victims_[index].workload);
    state_.usage_cache.add(holding.quota);
    if (has_quota() && has_nodes_beside(holding)) {
      victims_.erase(victims_.begin() + index);
    } else {
      state_.usage_cache.subtract(holding.quota);
    }
  }
  return victims_;
}

}  // namespace kueuec::engine
