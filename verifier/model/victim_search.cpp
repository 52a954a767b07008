// The contracts of the search for victims.
//
// The search takes candidates away one by one, and its order is left open. So each contract speaks of a *last
// moment*: a state on the way, in which there was still no room.

#include <ranges>

#include "verifier/context/jobs.h"
#include "verifier/model/phases.h"

namespace kueuec::verifier {
namespace {

/// What one search is for.
struct Need {
  Charges demand;
  /// Only the holders of what is contested are candidates. Placement by topology can contest more than what
  /// is short.
  Charges is_short;
  Charges may_be_contested;
};

/// Until 0.20, Kueue leaves `pods` out of the search, though they count everywhere else.
Need need_for(TreeModel& model, const State& state, const Charges& asked, const Charges& is_granted) {
  Need need;
  for (const auto& [x, amount] : asked) {
    const bool is_left_out =
        x.resource == model.table.pods && !victims_must_free_pods(model.table.kueue_version);
    need.demand[x] = is_left_out ? model.solver.constant({}) : amount;
    need.is_short[x] = model.is_short(state.held, x, amount);
    need.may_be_contested[x] = need.is_short[x] || (is_granted.at(x) && model.queue.some_flavor_has_topology);
  }
  return need;
}

/// By what right the workload evicts in other queues.
class Rights {
 public:
  Rights(TreeModel& model, const State& state, const Need& need) : model_(model), state_(state), need_(need) {
    Term is_any_within = model.solver.truth(false);
    for (const QuotaNodeId above : model.path_from(model.own)) {
      is_within_below_[above] = is_any_within;
      is_any_within = is_any_within || stays_within(above, state.held);
    }
  }

  Term stays_within(QuotaNodeId above, const Holdings& held) const {
    return !model_.any([&](FlavorResource x) {
      return need_.demand.at(x) > Amount() && model_.would_borrow(above, held, x, need_.demand.at(x));
    });
  }

  /// That below the cohort which it has in common with the leaf, its side stays within its quota.
  Term is_entitled_against(const Leaf& leaf) const {
    QuotaNodeId common = leaf.id;
    while (!is_within_below_.contains(common)) common = model_.table.quota_nodes[common].parent;
    return is_within_below_.at(common);
  }

  /// That it can get back within its quota by evicting its own workloads too, down to `after`.
  Term can_stop_borrowing(const Charges& is_contested, const Holdings& after) const {
    return stays_within(model_.own, after) && !model_.any([&](FlavorResource x) {
      return is_contested.at(x) && state_.held.at(x).at(model_.own) >= model_.quota(model_.own, x).total;
    });
  }

  /// `tries_both` is that the search which forbids borrowing is made whether or not the other would do.
  Term surely_has(const Leaf& leaf, Term tries_both, const Holdings& after) const {
    if (leaf.id == model_.own) return model_.solver.truth(true);
    if (model_.table.has_fair_sharing()) {
      return !model_.any([&](FlavorResource x) {
        return need_.may_be_contested.at(x) &&
               model_.would_borrow(model_.own, state_.held, x, need_.demand.at(x));
      });
    }
    return is_entitled_against(leaf) || leaf.reach.same_while_borrowing ||
           (tries_both && can_stop_borrowing(need_.may_be_contested, after));
  }

  Term may_have(const Leaf& leaf, const Holdings& after) const {
    return is_entitled_against(leaf) || can_stop_borrowing(need_.is_short, after) ||
           model_.table.may_evict_to_borrow(model_.pending.queue);
  }

 private:
  TreeModel& model_;
  const State& state_;
  const Need& need_;
  /// For each cohort above the workload.
  std::map<QuotaNodeId, Term> is_within_below_;
};

class VictimSearch {
 public:
  VictimSearch(TreeModel& model, const State& state, const Request& request, Nomination& result)
      : model_(model),
        solver_(model.solver),
        state_(state),
        request_(request),
        kept_(result.without_candidates),
        result_(result),
        joint_(need_for(model, state, result.charges,
                        model.charges([&](FlavorResource x) { return result.is_granted(request, x); }))),
        is_sought_(!result.is_no_fit && !result.is_fit) {}

  void run() {
    choose_victims();
    const Term is_at_home = solver_.any(std::views::values(result_.is_blocked_at_home), std::identity());
    const Charges home = request_.at_home(model_);
    // One last moment is enough: that of the scan's search at home if it failed, and else that of the final
    // one.
    for (const auto& [x, is_this] : result_.is_blocked_at_home) {
      need_.demand[x] = if_then_else(is_at_home, only_if(is_this, home.at(x)), joint_.demand.at(x));
      need_.is_short[x] = if_then_else(is_at_home, is_this, joint_.is_short.at(x));
      need_.may_be_contested[x] = if_then_else(is_at_home, is_this, joint_.may_be_contested.at(x));
    }
    has_failed_ = is_at_home || (is_sought_ && !result_.has_victims);
    rest_ = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      return solver_.new_integer(kept_.at(x).at(leaf.id), state_.held.at(x).at(leaf.id));
    });
    describe_last_moment(has_no_room(is_at_home));
  }

 private:
  void choose_victims() {
    for (const Leaf& leaf : model_.leaves) {
      const Term has_victim = result_.has_victim_in[leaf.id] =
          solver_.new_boolean(is_sought_ && leaf.reach.some);
      result_.evicts_in[leaf.id] =
          has_victim && !solver_.new_boolean(state_.is_anyone_stopping && leaf.activity.is_evicted);
    }
    result_.has_victims = solver_.any(std::views::values(result_.has_victim_in), std::identity());
    result_.evicts = solver_.any(std::views::values(result_.evicts_in), std::identity());
    result_.without_victims = model_.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term held = state_.held.at(x).at(leaf.id);
      const Term least = if_then_else(
          result_.evicts_in[leaf.id], kept_.at(x).at(leaf.id),
          if_then_else(result_.has_victim_in[leaf.id], state_.unclaimable.at(x).at(leaf.id), held));
      return solver_.new_integer(least, held);
    });

    const Rights rights(model_, state_, joint_);
    const Term are_legal = solver_.all(model_.leaves | std::views::drop(1), [&](const Leaf& leaf) {
      const Term may_borrow = model_.any([&](FlavorResource x) {
        const Term held = state_.held.at(x).at(leaf.id);
        return joint_.may_be_contested.at(x) &&
               (leaf.is_queue ? held > model_.quota(leaf.id, x).total : solver_.truth(true));
      });
      return implies(result_.has_victim_in[leaf.id],
                     may_borrow && rights.may_have(leaf, result_.without_victims));
    });
    model_.assume(
        Contract::VictimsAreLegal,
        are_legal && implies(result_.has_victims, model_.fits(result_.without_victims, joint_.demand)));
    // For one flavor resource, the scan has already made this very search.
    const Term is_same_search =
        solver_.count(result_.charges, [](const auto& charge) { return charge.second > Amount(); }) <=
            Amount(1) &&
        (!model_.queue.covers_pods && !model_.queue.some_flavor_has_topology &&
         !model_.table.rules_around(model_.pending.queue).asks(Attribute::Borrowing));
    model_.assume(Contract::ScanCountsCandidates,
                  implies(is_sought_ && is_same_search && !result_.is_blocked, result_.has_victims));
  }

  Term has_no_room(Term is_at_home) {
    const Rights rights(model_, state_, need_);
    const Term may_forbid_borrowing =
        (!has_failed_ || rights.can_stop_borrowing(need_.may_be_contested, kept_)) &&
        !model_.table.has_fair_sharing();
    // The first candidate is taken before the search looks at the room, which may lack only `pods`.
    const Term is_at_start = model_.all([&](FlavorResource x) {
      return solver_.all(rest_.at(x),
                         [&](const auto& rest) { return rest.second == state_.held.at(x).at(rest.first); });
    });
    return !model_.fits(rest_, need_.demand) ||
           (may_forbid_borrowing && !rights.stays_within(model_.own, rest_)) ||
           (!is_at_home && ((is_at_start && model_.queue.covers_pods) || may_lack_nodes()));
  }

  /// Pods of one kind that have room go on having it. The victims that make it must then stay candidates.
  Term may_lack_nodes() {
    if (!model_.is_on_nodes) return solver_.truth(false);
    const Rights rights(model_, state_, need_);
    const Term are_all_claimed = solver_.all(model_.leaves | std::views::drop(1), [&](const Leaf& leaf) {
      const auto always_borrows = [&](QueueId queue) {
        return !model_.activity(queue).is_evicted || model_.summary(queue).always_borrows;
      };
      return (rights.surely_has(leaf, solver_.truth(false), kept_) &&
              std::ranges::all_of(leaf.queues, always_borrows)) ||
             !leaf.activity.is_evicted;
    });
    model_.assume(
        Contract::PreemptsOnlyIfShort,
        implies(result_.lacks_room_on_nodes, !state_.has_room_on_nodes || state_.is_anyone_stopping));
    return !state_.has_room_on_nodes || (state_.is_anyone_stopping && !are_all_claimed);
  }

  /// That at the last moment the leaf still borrows something that is short, as does each cohort on the way.
  Term is_exposed(const Leaf& leaf) {
    const auto borrows_any = [&](auto borrows) {
      return model_.any([&](FlavorResource x) { return need_.is_short.at(x) && borrows(x); });
    };
    const Term has_borrower = borrows_any([&](FlavorResource x) {
      return rest_.at(x).at(leaf.id) > (leaf.is_queue ? model_.quota(leaf.id, x).total
                                                      : model_.running.siblings_capacity(leaf.id, x).lent);
    });
    return has_borrower && solver_.all(model_.path_from(leaf.id), [&](QuotaNodeId above) {
      if (is_on_path(model_.table, above, model_.own)) return solver_.truth(true);
      return borrows_any([&](FlavorResource x) { return model_.usage(rest_, x).borrows(above); });
    });
  }

  /// Among queues that are summed up, one that is within its quota keeps its workloads while another borrows.
  bool has_only_exposed_victims(const Leaf& leaf, FlavorResource x) const {
    return std::ranges::all_of(leaf.queues, [&](QueueId queue) {
      QuotaNodeId above = model_.table.queues[queue].quota_node;
      while (above != leaf.id && model_.quota(above, x).total.is_zero())
        above = model_.table.quota_nodes[above].parent;
      return above == leaf.id || !model_.activity(queue).is_evicted;
    });
  }

  void describe_last_moment(Term has_no_room) {
    const Rights rights(model_, state_, need_);
    const bool is_fair = model_.table.has_fair_sharing();
    const Term tries_both =
        has_failed_ || (!solver_.any(model_.leaves | std::views::drop(1), [&](const Leaf& leaf) {
          return rights.is_entitled_against(leaf);
        }) && !model_.may(PreemptionScope::BorrowersWhileBorrowing));
    const Term borrows = model_.any([&](FlavorResource x) {
      const Term amount =
          if_then_else(need_.demand.at(x) > Amount(), need_.demand.at(x), result_.charges.at(x));
      return amount > Amount() && model_.would_borrow(model_.own, state_.held, x, amount);
    });
    const auto is_down_to = [&](const Leaf& leaf, const Holdings& floor) {
      const Term is_down = model_.all([&](FlavorResource x) {
        if (!leaf.is_queue && !has_only_exposed_victims(leaf, x)) return solver_.truth(true);
        const Holdings& least = leaf.is_queue ? floor : state_.unclaimable;
        return implies(need_.is_short.at(x), rest_.at(x).at(leaf.id) <= least.at(x).at(leaf.id));
      });
      return leaf.id == model_.own
                 ? is_down
                 : implies(rights.surely_has(leaf, tries_both, kept_) && is_exposed(leaf), is_down);
    };
    const Term others_are_used_up = solver_.all(model_.leaves | std::views::drop(1), [&](const Leaf& leaf) {
      // A queue that is above its quota has a workload that borrows.
      const Term takes_any =
          (!borrows && leaf.reach.all_that_borrow_from_owner) || leaf.reach.all_that_borrow;
      return is_down_to(leaf, kept_) &&
             !(takes_any && rights.surely_has(leaf, tries_both, kept_) && is_exposed(leaf));
    });
    model_.assume(
        Contract::SearchIsExhaustive,
        implies(has_failed_, has_no_room && others_are_used_up && is_down_to(model_.leaves.front(), kept_)));

    // Fair sharing takes from the highest share first, whoever is stopping.
    const Term evicts = result_.evicts;
    model_.assume(Contract::StoppingVictimsFirst,
                  implies(evicts, has_no_room && solver_.all(model_.leaves, [&](const Leaf& leaf) {
                    const Term is_in_order = is_fair ? result_.evicts_in[leaf.id] && leaf.is_queue : evicts;
                    return implies(is_in_order, is_down_to(leaf, state_.unclaimable));
                  })));
    const bool has_lowest_share = model_.context.has_one_cohort(model_.running.slice().root) &&
                                  !model_.summary(model_.pending.queue).borrows;
    model_.assume(Contract::OwnVictimsLast,
                  implies(result_.evicts_in[model_.own] && ((!borrows && has_lowest_share) || !is_fair),
                          has_no_room && others_are_used_up));
  }

  TreeModel& model_;
  smt::Solver& solver_;
  const State& state_;
  const Request& request_;
  const Holdings& kept_;
  Nomination& result_;
  /// Of the search for all its charges together.
  Need joint_;
  Term is_sought_;
  /// Of the search whose last moment is `rest_`.
  Need need_;
  Term has_failed_;
  Holdings rest_;
};

}  // namespace

Holdings without_candidates(TreeModel& model, const State& state) {
  return model.holdings([&](FlavorResource x, const Leaf& leaf) {
    Term most = state.unclaimable.at(x).at(leaf.id);
    if (!leaf.reach.some) return most;
    if (leaf.reach.all) return model.solver.constant({});
    const std::vector<Column>* columns = leaf.is_queue ? model.running.columns(leaf.queues.front()) : nullptr;
    for (const Column& column : columns ? std::span(*columns) : std::span<Column>()) {
      if (model.reaches(leaf, *column.sample)) most = most - column.amount_of(model.solver, x);
    }
    return model.solver.new_integer(model.solver.constant({}), most);
  });
}

ForLeaves sure_rights(TreeModel& model, const State& state, const Request& request, const Charges& asked) {
  const Need need = need_for(
      model, state, asked, model.charges([&](FlavorResource x) { return request.is_asked.at(x.resource); }));
  const Rights all(model, state, need);
  ForLeaves rights;
  for (const Leaf& leaf : model.leaves)
    rights[leaf.id] = all.surely_has(leaf, model.solver.truth(true), state.unclaimable);
  return rights;
}

void search_for_victims(TreeModel& model, const State& state, const Request& request,
                        Nomination& nomination) {
  VictimSearch(model, state, request, nomination).run();
}

}  // namespace kueuec::verifier
