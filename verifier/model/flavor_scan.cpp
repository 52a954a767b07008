// The contracts of the flavor scan. Each holds of every pod set, and so of their sum.

#include <ranges>

#include "verifier/model/phases.h"

namespace kueuec::verifier {
namespace {

class FlavorScan {
 public:
  FlavorScan(TreeModel& model, const State& state, const Request& request)
      : model_(model),
        solver_(model.solver),
        queue_(model.queue),
        state_(state),
        request_(request),
        home_(request.at_home(model)),
        result_{.without_candidates = without_candidates(model, state)} {}

  Nomination run() && {
    result_.is_no_fit = solver_.new_boolean();
    result_.is_fit = !result_.is_no_fit;
    result_.is_blocked = solver_.truth(false);
    result_.is_blocked_at_home =
        model_.charges([&](FlavorResource x) { return solver_.new_boolean(is_short(home_, x)); });
    solver_.require(solver_.count(std::views::values(result_.is_blocked_at_home), std::identity()) <=
                    Amount(1));
    model_.assume(Contract::NoFitNeedsNoHome,
                  implies(result_.is_no_fit, solver_.any(model_.scans, [&](const Scan& scan) {
                    return is_asked(scan) && !sees_feasible_home(scan);
                  })));
    for (const Scan& scan : model_.scans) {
      give_flavors(scan);
      judge(scan);
    }
    // Room on the nodes is looked for only once the flavors are chosen.
    result_.lacks_room_on_nodes = solver_.new_boolean(!result_.is_no_fit && model_.is_on_nodes);
    result_.is_fit = result_.is_fit && !result_.lacks_room_on_nodes && !is_unplaceable();
    search_for_victims(model_, state_, request_, result_);
    result_.has_victims = result_.has_victims && !is_unplaceable();
    return std::move(result_);
  }

 private:
  Term any_resource(const Scan& scan, FlavorId flavor, auto holds) {
    return solver_.any(scan.resources,
                       [&](ResourceId resource) { return holds(FlavorResource{flavor, resource}); });
  }
  Term any_in(const Scan& scan, auto holds) {
    return solver_.any(scan.flavors, [&](FlavorId flavor) { return any_resource(scan, flavor, holds); });
  }
  Term is_asked(const Scan& scan) {
    return solver_.any(scan.resources, [&](ResourceId resource) { return request_.is_asked.at(resource); });
  }
  Term is_short(const Charges& charges, FlavorResource x) {
    return model_.is_short(state_.held, x, charges.at(x));
  }
  Term borrows(const Charges& charges, FlavorResource x) {
    return model_.would_borrow(model_.own, state_.held, x, charges.at(x));
  }

  Term sees_feasible_home(const Scan& scan) {
    return solver_.any(scan.homes, [&](FlavorId flavor) { return request_.is_home.at(flavor); }) &&
           !state_.resumes_past_home.at(scan.group) &&
           !any_in(scan, [&](FlavorResource x) { return is_infeasible(model_, state_, x, home_.at(x)); });
  }

  /// A `flavors` rule can put the flavors in any order.
  Term may_have_home(const Scan& scan, FlavorId flavor, auto compare) {
    const auto position = [&](FlavorId each) { return std::ranges::find(scan.flavors, each); };
    return solver_.any(scan.homes, [&](FlavorId home) {
      return request_.is_home.at(home) &&
             (compare(position(home), position(flavor)) || (queue_.has(Verb::Flavors) && home != flavor));
    });
  }

  void give_flavors(const Scan& scan) {
    const Term gets_any = is_asked(scan) && !result_.is_no_fit;
    const bool is_split = model_.may_split && scan.flavors.size() > 1;
    for (const FlavorId flavor : scan.flavors) {
      const Term is_given = result_.is_given[flavor] =
          scan.flavors.size() == 1 ? gets_any : solver_.new_boolean(gets_any);
      for (const ResourceId resource : scan.resources) {
        const Term all = only_if(is_given, request_.amounts.at(resource));
        result_.charges[{flavor, resource}] = is_split ? solver_.new_integer(solver_.constant({}), all) : all;
      }
    }
    const Term given = solver_.count(scan.flavors, [&](FlavorId flavor) { return result_.is_given[flavor]; });
    solver_.require(implies(gets_any, given >= Amount(1) && (given <= Amount(1) || is_split)));
    for (const ResourceId resource : is_split ? std::span(scan.resources) : std::span<ResourceId>()) {
      const Term total =
          solver_.sum(scan.flavors, [&](FlavorId flavor) { return result_.charges[{flavor, resource}]; });
      solver_.require(total == only_if(gets_any, request_.amounts.at(resource)));
    }
    model_.assume(Contract::FlavorIsFeasible, !any_in(scan, [&](FlavorResource x) {
                    return is_infeasible(model_, state_, x, result_.charges.at(x));
                  }));
  }

  /// That the candidates hold enough of one flavor resource.
  Term could_make_room(FlavorResource x) {
    const Term amount = result_.charges.at(x);
    const Term has_right = !model_.would_borrow(model_.own, result_.without_candidates, x, amount) ||
                           (model_.table.may_evict_to_borrow(model_.pending.queue) ||
                            model_.table.quota_nodes[model_.own].depth > 1);
    Holdings at_best{{x, result_.without_candidates.at(x)}};
    for (auto& [leaf, rest] : at_best[x])
      rest = if_then_else(has_right || leaf == model_.own, rest, state_.held.at(x).at(leaf));
    return !model_.is_short(at_best, x, amount);
  }

  /// That a scan can end at this flavor without looking at the later ones.
  Term may_stop_at(const Scan& scan, FlavorId flavor, Term is_fit) {
    const Term must_borrow = any_resource(scan, flavor, [&](FlavorResource x) {
      const Term amount = result_.charges.at(x);
      return amount > Amount() &&
             if_then_else(is_short(result_.charges, x),
                          model_.would_borrow(model_.own, result_.without_candidates, x, amount),
                          borrows(result_.charges, x));
    });
    return (is_fit || queue_.when_preempting == ScanChoice::Stop) &&
           (!must_borrow || queue_.when_borrowing == ScanChoice::Stop);
  }

  void judge(const Scan& scan) {
    const bool prefers_preempting = queue_.preference != FlavorPreference::Borrowing;
    const Term is_short_of_any = any_in(scan, [&](FlavorResource x) { return is_short(result_.charges, x); });
    const Term is_fit = solver_.new_boolean();
    const Term is_blocked = solver_.new_boolean(is_short_of_any && !is_fit);
    result_.is_fit = result_.is_fit && is_fit;
    result_.is_blocked = result_.is_blocked || is_blocked;
    // A flavor is as good as its worst resource, and by this preference that can be one that borrows.
    const Term is_taken_to_fit = any_in(scan, [&](FlavorResource x) {
      return result_.is_granted(request_, x) && borrows(result_.charges, x) &&
             (prefers_preempting && scan.resources.size() > 1);
    });
    model_.assume(Contract::PreemptsOnlyIfShort,
                  if_then_else(is_fit, !is_short_of_any || is_taken_to_fit, is_short_of_any));
    model_.assume(Contract::ScanCountsCandidates, is_blocked || !any_in(scan, [&](FlavorResource x) {
                                                    return is_short(result_.charges, x) &&
                                                           !could_make_room(x);
                                                  }));
    result_.stops_at_or_past_home[scan.group] = solver_.any(scan.flavors, [&](FlavorId flavor) {
      // Each pod set stops by itself, and one that does is remembered even if a later one fails.
      const Term stops =
          (result_.is_given[flavor] && !is_blocked && may_stop_at(scan, flavor, is_fit)) || model_.may_split;
      return stops && may_have_home(scan, flavor, std::less_equal()) &&
             (flavor != scan.group->flavors.back() ||
              (queue_.has(Verb::Flavors) && scan.group->flavors.size() > 1));
    });
    compare_with_home(scan, is_fit, is_blocked);
  }

  void compare_with_home(const Scan& scan, Term is_fit, Term is_blocked) {
    const Term home_fits = !any_in(scan, [&](FlavorResource x) { return is_short(home_, x); });
    const Term home_borrows = any_in(scan, [&](FlavorResource x) {
      return request_.is_home.at(x.flavor) && request_.is_asked.at(x.resource) && borrows(home_, x);
    });
    const Term home_is_blocked = solver_.any(std::views::values(result_.is_blocked_at_home), std::identity());
    const Term is_no_worse = solver_.all(scan.flavors, [&](FlavorId flavor) {
      const Term may_be_earlier = may_have_home(scan, flavor, std::greater());
      const Term beats_fit = may_be_earlier && may_stop_at(scan, flavor, is_fit);
      const Term beats_reclaiming = may_be_earlier || is_fit || home_is_blocked ||
                                    (model_.may_split || model_.may(PreemptionScope::Own));
      return implies(result_.is_given[flavor] && !request_.is_home.at(flavor) && !home_borrows,
                     if_then_else(home_fits, beats_fit, beats_reclaiming));
    });
    const Term may_pass_a_fit = (home_borrows && queue_.preference != FlavorPreference::Borrowing) ||
                                queue_.when_preempting == ScanChoice::Stop;
    model_.assume(Contract::ScanTakesTheBest,
                  implies(sees_feasible_home(scan), is_no_worse && implies(is_blocked, home_is_blocked) &&
                                                        implies(home_fits, is_fit || may_pass_a_fit)));
  }

  /// Pods that are placed by topology need exactly one flavor that has one.
  Term is_unplaceable() {
    const Term groups = solver_.count(model_.scans, [&](const Scan& scan) {
      return solver_.any(scan.flavors, [&](FlavorId flavor) {
        return result_.is_given[flavor] && is_set(model_.table.flavors[flavor].topology);
      });
    });
    const auto asks = [](const PodSetSpec& pod_set) { return pod_set.topology.asks_for_placement(); };
    const Sample* sample = model_.pending.sample;
    const Term may_be =
        (groups > Amount(1) && model_.scans.size() > 1) ||
        (equals(groups, {}) && (sample != nullptr && std::ranges::any_of(sample->spec.pod_sets, asks)));
    if (!is_unplaceable_) is_unplaceable_ = solver_.new_boolean(may_be);
    return *is_unplaceable_;
  }

  TreeModel& model_;
  smt::Solver& solver_;
  const Table::Queue& queue_;
  const State& state_;
  const Request& request_;
  Charges home_;

  std::optional<Term> is_unplaceable_;
  Nomination result_;
};

}  // namespace

/// Beyond its nominal quota, it may preempt only by a rule, or for what a cohort below the root has.
Term is_infeasible(TreeModel& model, const State& state, FlavorResource x, Term amount) {
  const Term is_within_cohort = model.solver.any(model.path_from(model.own), [&](QuotaNodeId above) {
    return !model.would_borrow(above, state.held, x, amount) && above != model.running.slice().root;
  });
  const Table::Slot& quota = model.quota(model.own, x);
  return amount > quota.potential_available ||
         (model.is_short(state.held, x, amount) && amount > quota.total && !is_within_cohort &&
          !model.table.may_evict_to_borrow(model.pending.queue));
}

Nomination nominate(TreeModel& model, const State& state, const Request& request) {
  return FlavorScan(model, state, request).run();
}

}  // namespace kueuec::verifier
