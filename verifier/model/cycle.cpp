// The contracts of a cycle: the order of the heads, what those before the workload book, and what all leave.

#include <ranges>

#include "verifier/context/jobs.h"
#include "verifier/context/rules.h"
#include "verifier/model/phases.h"

namespace kueuec::verifier {
namespace {

class CycleEncoder {
 public:
  CycleEncoder(TreeModel& model, const State& state, const Request& request, const Nomination& nomination)
      : model_(model),
        table_(model.table),
        solver_(model.solver),
        state_(state),
        request_(request),
        nomination_(nomination),
        zero_(solver_.constant({})),
        served_(nomination.without_victims),
        reserved_(model.holdings([&](FlavorResource, const Leaf&) { return zero_; })),
        admitted_(reserved_) {}

  Cycle run() && {
    find_levels();
    for (auto& [x, leaves] : served_) leaves[model_.own] = lowered_by_victims(leaves[model_.own]);
    for (const Leaf& leaf : model_.leaves | std::views::drop(1)) {
      const Rival& rival = cycle_.rivals.emplace_back(new_rival(leaf));
      leaf.is_queue ? book_for_queue(rival) : book_for_siblings(rival);
    }

    cycle_.has_other_preemptor = solver_.any(cycle_.rivals, &Rival::preempts);
    choose_other_victims();
    recheck();
    respect_reservations();
    commit();
    return std::move(cycle_);
  }

 private:
  static bool some(const Leaf& leaf, auto holds) { return std::ranges::any_of(leaf.queues, holds); }
  bool is_placed(const Leaf& leaf) const {
    return some(leaf, [&](QueueId queue) { return model_.context.places_on_given_nodes(queue); });
  }
  Term held(FlavorResource x, QuotaNodeId leaf) const { return state_.held.at(x).at(leaf); }
  std::int64_t height_of(QuotaNodeId quota_node) const { return table_.quota_nodes[quota_node].height; }

  /// A head's level is the height of the lowest quota node that has room for it without borrowing.
  void find_levels() {
    // Fair sharing compares the two sides of a cohort, which in a deep tree are not the two queues.
    const bool is_fair = table_.has_fair_sharing();
    if (is_fair && !model_.context.has_one_cohort(model_.running.slice().root)) return;
    const bool borrows = model_.summary(model_.pending.queue).borrows;
    for (const QuotaNodeId above : is_fair ? std::vector{model_.own} : model_.path_from(model_.own)) {
      const Term is_within = !model_.any([&](FlavorResource x) {
        return nomination_.is_granted(request_, x) &&
               model_.would_borrow(above, state_.held, x, nomination_.charges.at(x));
      });
      // The level is measured once the scan's victims are gone.
      const bool is_sure = !is_fair && above == model_.running.slice().root;
      is_at_most_[height_of(above)] =
          is_within || (!nomination_.is_blocked && (!is_fair && !borrows)) || is_sure;
    }
    // Among equals in level, fair sharing looks at the share first, and nobody's is below that of zero.
    does_priority_decide_ =
        !table_.rules_around(model_.pending.queue).has(Verb::Boost) && (!is_fair || !borrows);
  }

  Rival new_rival(const Leaf& leaf) {
    Rival rival{.leaf = &leaf,
                .is_admitted = solver_.new_boolean(leaf.activity.is_admitted),
                .preempts = solver_.new_boolean(leaf.activity.preempts),
                .reserves = solver_.new_boolean(leaf.activity.reserves),
                .has_lower_priority = solver_.truth(false)};
    rival.is_earlier = solver_.new_boolean(rival.is_admitted || rival.preempts || rival.reserves);
    if (!leaf.is_queue) return rival;
    const QueueId queue = leaf.queues.front();
    const Term has_head = rival.is_admitted || rival.preempts || rival.reserves;
    solver_.require(solver_.count(std::array{rival.is_admitted, rival.preempts, rival.reserves}) <=
                    Amount(1));
    const auto columns =
        has_head.is_false() ? std::nullopt : new_columns(model_.context, solver_, queue, Copies::OneWaiting);
    rival.request = model_.charges([&](FlavorResource x) {
      if (columns)
        return solver_.sum(*columns, [&](const Column& column) { return column.amount_of(solver_, x); });
      const Amount most = std::min({model_.quota(leaf.id, x).potential_available, beyond_any_usage,
                                    model_.context.traffic(queue).largest_request(x.resource)});
      return solver_.new_integer(zero_, only_if(has_head, solver_.constant(most)));
    });
    rival.has_lower_priority =
        solver_.truth(is_below_pending(priorities_of(model_.context, queue, nullptr).second));
    if (columns) {
      solver_.require(solver_.sum(*columns, &Column::copies) == solver_.count(std::array{has_head}));
      rival.has_lower_priority = solver_.any(*columns, [&](const Column& column) {
        return column.copies > Amount() && is_below_pending(column.sample->spec.priority);
      });
    }
    return rival;
  }

  bool is_below_pending(std::int32_t priority) const {
    return priority < priorities_of(model_.context, model_.pending.queue, model_.pending.sample).first;
  }

  /// That it is served before the workload, given `is_at_most(level)` of its own level.
  Term comes_first(Term is_outranked, auto is_at_most) {
    return solver_.all(is_at_most_, [&](const auto& bound) {
      return implies(bound.second, if_then_else(is_outranked && does_priority_decide_,
                                                is_at_most(bound.first - 1), is_at_most(bound.first)));
    });
  }

  void book_for_queue(const Rival& rival) {
    const QuotaNodeId id = rival.leaf->id;
    const QueueId queue = rival.leaf->queues.front();
    const QueueSummary& summary = model_.summary(queue);
    const Term succeeds = rival.is_admitted || rival.preempts;
    for (const auto& [x, amount] : rival.request) {
      admitted_[x][id] = only_if(rival.is_admitted, amount);
      reserved_[x][id] = solver_.new_integer(zero_, only_if(rival.is_earlier && rival.reserves, amount));
      served_[x][id] = lowered_by_victims(served_[x][id] + only_if(rival.is_earlier && succeeds, amount));
    }
    const auto is_at_most = [&](std::int64_t level) {
      std::vector<QuotaNodeId> low = model_.path_from(id);
      std::erase_if(low, [&](QuotaNodeId above) { return height_of(above) > level; });
      if (low.empty() || low.back() == model_.running.slice().root) return solver_.truth(!low.empty());
      // Where it is short, its level is measured without the victims for that one flavor resource.
      const Term has_no_victims = (rival.is_admitted && !summary.may_be_taken_to_fit) ||
                                  (table_.has_fair_sharing() || (low.size() == 1 && !summary.evicts_own));
      return model_.all([&](FlavorResource x) {
        const Term amount = rival.request.at(x);
        const TreeUsage& usage = model_.usage(state_.held, x, {{id, amount}});
        const Amount total = model_.quota(id, x).total;
        const Term is_within = solver_.any(low, [&](QuotaNodeId above) { return !usage.borrows(above); });
        const Term ends_within =
            amount <= total &&
            (reserved_[x][id] <= or_zero_if_negative(solver_.constant(total) - held(x, id))) &&
            (served_[x][id] <= total || !rival.preempts || summary.overshoots);
        return implies(amount > Amount(),
                       if_then_else(has_no_victims, is_within, ends_within || low.size() > 1));
      });
    };
    const Term is_outranked = rival.has_lower_priority || (succeeds && model_.activity(queue).is_outranked);
    model_.assume(Contract::OrderByBorrowing,
                  implies(rival.is_earlier, comes_first(is_outranked, is_at_most)));
  }

  /// The highest level at which a head of the queue is served before a workload at this one. Negative for
  /// none.
  std::int64_t highest_level_before(std::int64_t level, QueueId queue, bool succeeds) const {
    const bool is_outranked = (succeeds && model_.activity(queue).is_outranked) ||
                              is_below_pending(highest_priority(model_.context, queue));
    return level - (is_outranked && does_priority_decide_ ? 1 : 0);
  }

  /// That an earlier head of the leaf preempts.
  Term preempts_earlier(const Rival& rival) {
    return rival.is_earlier && rival.preempts && solver_.all(is_at_most_, [&](const auto& bound) {
      return !bound.second || some(*rival.leaf, [&](QueueId queue) {
        return model_.activity(queue).preempts && highest_level_before(bound.first, queue, true) >= 0;
      });
    });
  }

  /// Each of these queues has a head, and one within its nominal quota takes no more than it lends.
  void book_for_siblings(const Rival& rival) {
    const Leaf& leaf = *rival.leaf;
    const auto most_for = [&](FlavorResource x, std::int64_t level, bool succeeds) {
      Amount most;
      for (const QueueId queue : leaf.queues) {
        const Activity activity = model_.activity(queue);
        if (!(succeeds ? activity.is_admitted || activity.preempts : activity.reserves)) continue;
        const Table::Slot& quota = model_.quota(table_.queues[queue].quota_node, x);
        const std::int64_t highest = highest_level_before(level, queue, succeeds);
        if (highest < 0 || !is_set(quota.quota_node)) continue;
        if (highest >= height_of(table_.quota_node_of(queue).parent) ||
            (succeeds && model_.summary(queue).overshoots))
          return beyond_any_usage;
        most += std::min(quota.total - quota.local_quota, beyond_any_usage);
      }
      return std::min(most, beyond_any_usage);
    };
    for (const FlavorResource x : model_.flavor_resources) {
      const bool draws = model_.running.siblings_capacity(leaf.id, x).usage_in_parent.is_positive();
      const auto new_amount = [&](Term is_there) {
        return solver_.new_integer(zero_, only_if(is_there && draws, solver_.constant(beyond_any_usage)));
      };
      const Term booked = new_amount(rival.is_earlier && (rival.is_admitted || rival.preempts));
      admitted_[x][leaf.id] = new_amount(rival.is_admitted);
      reserved_[x][leaf.id] = new_amount(rival.is_earlier && rival.reserves);
      served_[x][leaf.id] = lowered_by_victims(served_[x][leaf.id] + booked);
      for (const auto& [level, is_at_most] : is_at_most_) {
        model_.assume(Contract::OrderByBorrowing,
                      implies(is_at_most, booked <= most_for(x, level, true) &&
                                              reserved_[x][leaf.id] <= most_for(x, level, false)));
      }
    }
  }

  /// The victims of earlier heads count as gone.
  Term lowered_by_victims(Term amount) {
    const auto preempts = [](const Leaf& leaf) { return leaf.activity.preempts; };
    return std::ranges::any_of(model_.leaves | std::views::drop(1), preempts)
               ? solver_.new_integer(zero_, amount)
               : amount;
  }

  /// Whether a head of the leaf is nominated again if it shares a victim, and can with a queue other than
  /// this.
  bool may_share_victims(const Leaf& leaf, QueueId ignored) const {
    if (!renominates_on_overlap(table_.kueue_version)) return false;
    return some(leaf, [&](QueueId queue) {
      const QueueSummary& own = model_.summary(queue);
      return own.preempts() &&
             std::ranges::any_of(model_.context.live_queues(model_.running.slice().root), [&](QueueId other) {
               const QueueSummary& theirs = model_.summary(other);
               return other != queue && other != ignored && theirs.preempts() &&
                      (own.evicts_others || theirs.evicts_others) && own.may_meet(theirs);
             });
    });
  }

  Term may_evict_in(const Rival& rival, const Leaf& leaf) {
    const auto evicts_own = [&](QueueId queue) {
      return model_.activity(queue).preempts && model_.summary(queue).evicts_own;
    };
    const auto evicts_others = [&](QueueId queue) {
      return model_.activity(queue).preempts && model_.summary(queue).evicts_others;
    };
    if (rival.leaf == &leaf && some(leaf, evicts_own)) return solver_.truth(true);
    if ((rival.leaf == &leaf && leaf.is_queue) || !some(*rival.leaf, evicts_others))
      return solver_.truth(false);
    if (!leaf.is_queue || model_.has_other_quota(leaf.queues.front())) return solver_.truth(true);
    // A head whose nodes or victims were taken looks for victims again, and then what the cycle has booked
    // counts as held.
    const bool looks_again = is_placed(*rival.leaf) || may_share_victims(*rival.leaf, no_id<QueueId>);
    if (looks_again && leaf.id != model_.own) return solver_.truth(true);
    return model_.any([&](FlavorResource x) {
      return held(x, leaf.id) + (looks_again ? nomination_.charges.at(x) : zero_) >
             model_.quota(leaf.id, x).total;
    });
  }

  Term is_short(const Rival& rival) {
    const Leaf& leaf = *rival.leaf;
    if (!leaf.is_queue || model_.has_other_quota(leaf.queues.front()) || is_placed(leaf))
      return solver_.truth(true);
    return model_.any([&](FlavorResource x) {
      return rival.request.at(x) > or_zero_if_negative(model_.usage(state_.held, x).available(leaf.id));
    });
  }

  void choose_other_victims() {
    for (const Leaf& leaf : model_.leaves) {
      loses_[leaf.id] = solver_.new_boolean(cycle_.has_other_preemptor && leaf.activity.is_evicted);
      model_.assume(Contract::RivalsPreemptLegally,
                    implies(loses_[leaf.id], solver_.any(cycle_.rivals, [&](const Rival& rival) {
                      return rival.preempts && may_evict_in(rival, leaf);
                    })));
    }
    for (const Rival& rival : cycle_.rivals) {
      const Term has_victim = solver_.any(
          model_.leaves, [&](const Leaf& leaf) { return loses_[leaf.id] && may_evict_in(rival, leaf); });
      model_.assume(Contract::RivalsPreemptLegally, implies(rival.preempts, is_short(rival) && has_victim));
    }
  }

  void recheck() {
    model_.assume(Contract::BookingsRespectLimits, model_.all([&](FlavorResource x) {
      const TreeUsage& before = model_.usage(nomination_.without_victims, x);
      const TreeUsage& after = model_.usage(served_, x);
      return solver_.all(std::views::keys(model_.running.slice().children), [&](QuotaNodeId id) {
        return after.of(id) <= before.of(id) || after.respects_limit(id);
      });
    }));
    const Holdings booked = model_.holdings(
        [&](FlavorResource x, const Leaf& leaf) { return served_[x][leaf.id] + reserved_[x][leaf.id]; });
    const Term shares_victim = solver_.any(cycle_.rivals, [&](const Rival& rival) {
      return preempts_earlier(rival) && solver_.any(model_.leaves, [&](const Leaf& leaf) {
        return nomination_.has_victim_in.at(leaf.id) && loses_[leaf.id] && may_evict_in(rival, leaf);
      });
    });
    cycle_.may_renominate = (shares_victim && renominates_on_overlap(table_.kueue_version)) ||
                            solver_.any(cycle_.rivals, [&](const Rival& rival) {
                              return may_share_victims(*rival.leaf, model_.pending.queue)
                                         ? preempts_earlier(rival)
                                         : solver_.truth(false);
                            });
    cycle_.is_displaced = solver_.new_boolean(solver_.any(cycle_.rivals, [&](const Rival& rival) {
      return rival.is_earlier && (model_.is_on_nodes && is_placed(*rival.leaf));
    }));
    // An assignment can end at a pod set whose requests are all ignored, and is then never admitted.
    const bool may_be_incomplete = table_.ignore_undeclared && model_.has_several_pod_sets;
    const Term passes = solver_.new_boolean();
    model_.assume(Contract::LosesOnlyItsRoom,
                  implies(nomination_.is_viable() && !passes, shares_victim ||
                                                                  !model_.fits(booked, nomination_.charges) ||
                                                                  cycle_.is_displaced || may_be_incomplete));
    cycle_.is_admitted = nomination_.is_fit && passes;
    cycle_.preempts = nomination_.has_victims && passes;
    cycle_.is_inadmissible = !nomination_.is_viable() && !model_.queue.is_strict();
    for (const Leaf& leaf : model_.leaves) {
      if (!leaf.activity.is_evicted)
        solver_.require(!(cycle_.preempts && nomination_.has_victim_in.at(leaf.id)));
    }
  }

  void respect_reservations() {
    const Term is_reserved =
        !nomination_.is_viable() && !nomination_.is_no_fit &&
        (model_.summary(model_.pending.queue).is_among(Booking::Reserving) &&
         !model_.queue.some_flavor_has_topology &&
         !table_.decision(model_.pending.queue, PreemptionScope::Borrowers).allows_everything);
    const Term is_nominal = !model_.any([&](FlavorResource x) {
      return model_.would_borrow(model_.own, state_.held, x, nomination_.charges.at(x));
    });
    const Holdings booked = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term reserved = leaf.id == model_.own
                                ? only_if(is_reserved && is_nominal, nomination_.charges.at(x))
                                : reserved_[x][leaf.id];
      return held(x, leaf.id) + admitted_[x][leaf.id] + reserved;
    });
    for (const Rival& rival : cycle_.rivals) {
      const QuotaNodeId id = rival.leaf->id;
      const Term is_left_alone = model_.all([&](FlavorResource x) {
        return implies(admitted_[x][id] > Amount(), model_.usage(booked, x).available(id) >= Amount());
      });
      model_.assume(
          Contract::ReservationKeepsRoom,
          implies(!rival.is_earlier && !cycle_.preempts && !cycle_.has_other_preemptor, is_left_alone));
      if (!rival.leaf->is_queue || table_.ignore_undeclared) continue;
      const QueueId queue = rival.leaf->queues.front();
      const Term takes_all = model_.all([&](FlavorResource x) {
        const Table::Slot& quota = model_.quota(id, x);
        const Amount limit = model_.summary(queue).evicts_own || model_.summary(queue).may_be_taken_to_fit
                                 ? quota.total
                                 : quota.local_quota + quota.max_usage_in_parent;
        return reserved_[x][id] >= min(rival.request.at(x), solver_.constant(limit) - held(x, id));
      });
      model_.assume(Contract::ReservationKeepsRoom,
                    implies(rival.is_earlier && rival.reserves, is_short(rival) && takes_all));
    }
  }

  /// At its turn, that is, unless it is a later head that evicts them.
  void count_own_victims_as_gone() {
    const bool holds_one_flavor =
        model_.queue.groups.size() == 1 && !model_.summary(model_.pending.queue).has_several_pod_sets;
    model_.assume(Contract::EarlierVictimsAreGone, cycle_.preempts || model_.all([&](FlavorResource x) {
      const Term may_be_evicted_later = solver_.any(cycle_.rivals, [&](const Rival& rival) {
        const auto has_flavor = [&](QueueId queue) {
          return std::ranges::contains(
              table_.quota_node_of(queue).quotas, x.flavor,
              [](const Table::Quota& quota) { return quota.flavor_resource.flavor; });
        };
        return rival.preempts && (!rival.is_earlier || !rival.leaf->is_queue) &&
               (!holds_one_flavor || some(*rival.leaf, has_flavor));
      });
      const Term evicted = state_.running.at(x).at(model_.own) - cycle_.next.running[x][model_.own];
      return may_be_evicted_later || served_[x][model_.own] <= held(x, model_.own) - evicted;
    }));
  }

  void commit() {
    State& next = cycle_.next;
    const auto is_claimed = [&](const Leaf& leaf) {
      return cycle_.preempts && nomination_.has_victim_in.at(leaf.id);
    };
    for (const Leaf& leaf : model_.leaves)
      cycle_.has_victim_in[leaf.id] = is_claimed(leaf) || loses_[leaf.id];
    const auto with_admitted = [&](const Holdings& before, FlavorResource x, const Leaf& leaf) {
      return before.at(x).at(leaf.id) + admitted_[x][leaf.id];
    };
    next.held = model_.holdings(
        [&](FlavorResource x, const Leaf& leaf) { return with_admitted(state_.held, x, leaf); });
    next.running = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term most = with_admitted(state_.running, x, leaf);
      // Queues that are summed up draw less for an admission once their victims are gone.
      const Term least = leaf.is_queue ? most : state_.running.at(x).at(leaf.id);
      return solver_.new_integer(only_if(!cycle_.has_victim_in[leaf.id], least), most);
    });
    count_own_victims_as_gone();
    const bool are_rules_steady = has_steady_victims(table_, model_.pending.queue);
    next.unclaimable = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term running = next.running[x][leaf.id];
      if (leaf.reach.some && leaf.reach.all_that_stop) return running;
      return solver_.new_integer(running,
                                 with_admitted(are_rules_steady ? state_.unclaimable : state_.held, x, leaf));
    });
    const Holdings promised = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term is_claimable = !loses_[leaf.id] && are_rules_steady;
      return if_then_else(cycle_.has_victim_in[leaf.id],
                          if_then_else(is_claimable, next.unclaimable[x][leaf.id], next.running[x][leaf.id]),
                          next.held[x][leaf.id]);
    });
    const Term own_stay_claimable = model_.all([&](FlavorResource x) {
      return next.unclaimable[x][model_.own] <= nomination_.without_victims.at(x).at(model_.own) ||
             !are_rules_steady;
    });
    model_.assume(Contract::BookingKeepsRoom,
                  implies(cycle_.preempts, model_.fits(promised, nomination_.charges) && own_stay_claimable));

    next.is_anyone_stopping = state_.is_anyone_stopping || cycle_.preempts || cycle_.has_other_preemptor;
    for (const auto& [group, stops] : nomination_.stops_at_or_past_home) {
      next.resumes_past_home[group] = solver_.new_boolean(group->flavors.size() > 1);
      model_.assume(Contract::ScanResumesAfterStop,
                    implies(next.resumes_past_home[group], stops && !cycle_.preempts));
    }
    // Several kinds of pods are placed greedily, so more room is not always better.
    const Term keeps_room =
        if_then_else(cycle_.preempts, solver_.truth(true),
                     state_.has_room_on_nodes && !solver_.any(cycle_.rivals, &Rival::is_admitted)) &&
        !cycle_.has_other_preemptor &&
        (!model_.has_several_pod_sets && groups_with_a_choice(model_.queue) == 0 && are_rules_steady);
    next.has_room_on_nodes = keeps_room || !model_.is_on_nodes;
  }

  TreeModel& model_;
  const Table& table_;
  smt::Solver& solver_;
  const State& state_;
  const Request& request_;
  const Nomination& nomination_;
  Term zero_;
  /// For some levels, that the workload's is no higher.
  std::map<std::int64_t, Term> is_at_most_;
  bool does_priority_decide_ = false;
  /// At the workload's turn: without the victims so far, and with what earlier heads are admitted or preempt
  /// for.
  Holdings served_;
  /// By earlier heads.
  Holdings reserved_;
  /// In the whole cycle.
  Holdings admitted_;
  /// That another head has a victim there.
  ForLeaves loses_;
  Cycle cycle_;
};

}  // namespace

Cycle serve(TreeModel& model, const State& state, const Request& request, const Nomination& nomination) {
  return CycleEncoder(model, state, request, nomination).run();
}

}  // namespace kueuec::verifier
