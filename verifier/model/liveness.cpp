#include "verifier/model/liveness.h"

#include <ranges>
#include <set>

#include "verifier/context/jobs.h"
#include "verifier/context/rules.h"

namespace kueuec::verifier {
namespace {

using StepPtr = std::shared_ptr<Step>;

constexpr std::string_view lost_to_a_loop =
    "it does unless preemptions in its cohort go on for ever and take its room each time, and a search found "
    "no "
    "such run; a `borrowingLimit` of 0 on the queues that preempt rules out the commonest loops";

std::optional<Obligation> rule_out(const StepPtr& step, Term condition, std::string_view reason) {
  if (!step->model.solver.may_hold(condition)) return std::nullopt;
  return Obligation{reason, step, condition};
}

Term any_of(Step& step, const auto& terms) {
  return step.model.solver.any(std::views::values(terms), std::identity());
}
Term sees_home(Step& step, const State& state) { return !any_of(step, state.resumes_past_home); }

/// Whatever any queue can do at all.
Activity unrestricted(const VerificationContext& context, QueueId queue) {
  const QueueSummary& summary = context.traffic(queue).summary;
  return {true, true, summary.evicts_own || summary.evicts_others, summary.is_among(Bookers::Reserving)};
}

/// Nobody but the claimant waits or stops at or below the owner.
StepPtr step_with_claim(const VerificationContext& context, const Claimant& claimant,
                        const ActivityOf& activity, SlowVictims slow_victims = SlowVictims::MayOverlap) {
  const Table& table = context.table();
  const auto outside = [&table, activity, owner = claimant.owner](QueueId queue) {
    return is_on_path(table, owner, table.queues[queue].quota_node) ? Activity() : activity(queue);
  };
  auto step = std::make_shared<Step>(context, claimant.pending, outside, slow_victims);
  TreeModel& model = step->model;
  model.solver.suppose(step->has_claim(claimant.owner, step->state.held));
  if (claimant.is_alone_in_queue) {
    for (const Table::Quota& quota : table.quota_nodes[model.own].quotas)
      model.solver.suppose(equals(model.running.leaves(quota.flavor_resource).at(model.own), {}));
  }
  return step;
}

ActivityOf among(const VerificationContext& context, const Suspects& suspects) {
  return [&](QueueId queue) { return suspects.activity_of(context, queue); };
}

/// Whether a scan that starts past the claimant's home can make a difference to it.
///
/// A StrictFIFO head is tried for ever, and a single scan then starts afresh again and again. Otherwise it is
/// an invariant that its scans start at or before its home whenever it has a claim, or is about to.
std::optional<Obligation> find_scan_past_home(const VerificationContext& context, const Claimant& claimant,
                                              bool is_one_turn_enough) {
  PendingWorkload pending = claimant.pending;
  pending.has_time_passed = false;
  const auto step =
      std::make_shared<Step>(context, pending, std::bind_front(unrestricted, std::cref(context)),
                             SlowVictims::MayOverlap, Step::Size::Any);
  TreeModel& model = step->model;
  const auto has_choice = [](const Scan& scan) { return scan.group->flavors.size() > 1; };
  const bool has_one_scan = !model.may_split && std::ranges::count_if(model.scans, has_choice) <= 1;
  if (has_one_scan && model.queue.is_strict() && is_one_turn_enough) return std::nullopt;

  // Its scans end before the next job does, unless they can go round for ever. Only evictions then make a
  // claim.
  bool needs_claim = has_one_scan && !model.queue.is_strict() && claimant.owner == model.own;
  if (needs_claim) {
    const Suspects nobody;
    Step at_rest(context, pending, among(context, nobody));
    needs_claim =
        !at_rest.model.solver.may_hold(at_rest.nomination.is_viable() && !at_rest.cycle.is_admitted);
  }
  const Holdings empty =
      model.holdings([&](FlavorResource, const Leaf&) { return model.solver.constant({}); });
  const auto holds = [&](const State& state) {
    return implies(step->has_claim(claimant.owner, needs_claim ? state.running : empty),
                   sees_home(*step, state));
  };
  // It tries other sizes only if the full one does not fit.
  model.solver.suppose(
      implies(sees_home(*step, step->state) && model.fits(step->state.held, step->request.at_home(model)),
              step->is_tried_as_asked()));
  return rule_out(step, holds(step->state) && !step->cycle.is_admitted && !holds(step->cycle.next),
                  "after a lost turn, the flavor scan might resume past the flavor that has its quota");
}

/// Rules out a condition on a step with a claim: first where the scans see its home, and then the other case.
std::optional<Obligation> rule_out_for(const Claimant& claimant, const StepPtr& step, Term condition,
                                       std::string_view reason) {
  if (auto open = rule_out(step, condition && sees_home(*step, step->state), reason)) return open;
  if (!step->model.solver.may_hold(condition && !sees_home(*step, step->state))) return std::nullopt;
  return find_scan_past_home(step->model.context, claimant, true);
}

/// The invariant of a workload that has preempted: it fits, once the victims that it can claim have stopped.
Term is_secured(Step& step, const State& state, const Charges& plan) {
  TreeModel& model = step.model;
  const ForLeaves rights = sure_rights(model, state, step.request, plan);
  const Holdings after_victims = model.holdings([&](FlavorResource x, const Leaf& leaf) {
    return if_then_else(rights.at(leaf.id), state.unclaimable.at(x).at(leaf.id),
                        state.held.at(x).at(leaf.id));
  });
  return model.fits(after_victims, plan) &&
         !model.any([&](FlavorResource x) { return is_infeasible(model, state, x, plan.at(x)); }) &&
         state.has_room_on_nodes && sees_home(step, state);
}

Term has_home(Step& step) {
  return step.model.solver.all(step.model.scans, [&](const Scan& scan) {
    smt::Solver& solver = step.model.solver;
    return implies(
        solver.any(scan.resources, [&](ResourceId each) { return step.request.is_asked.at(each); }),
        solver.any(scan.homes, [&](FlavorId flavor) { return step.request.is_home.at(flavor); }));
  });
}

/// Whether the sizes that it can preempt for depend only on its own queue, which admits nobody while it is
/// the head.
bool keeps_its_size(Step& step) {
  TreeModel& model = step.model;
  if ((!step.is_tried_as_asked()).is_false()) return true;
  if (groups_with_a_choice(model.queue) > 0 || !model.table.rules_around(model.pending.queue).are_plain())
    return false;
  const Charges asked = step.tried.at_home(model);
  const Term is_too_large = model.any([&](FlavorResource x) {
    return asked.at(x) > Amount() &&
           model.would_borrow(model.own, step.nomination.without_candidates, x, asked.at(x));
  });
  return !model.solver.may_hold(
      if_then_else(is_too_large, step.nomination.is_viable(), !step.nomination.is_viable()));
}

/// That preempting secures the workload, and that it then stays the head of its queue and secured. From here
/// on, `request` is the size and the flavors for which it last preempted.
std::optional<Obligation> find_lost_room(const StepPtr& step) {
  TreeModel& model = step->model;
  const Cycle& cycle = step->cycle;
  const Nomination& nomination = step->nomination;
  const Term overlaps =
      cycle.has_other_preemptor || (step->state.is_anyone_stopping && any_of(*step, nomination.evicts_in));
  const State next = stop_victims(
      model, cycle.next,
      (overlaps && model.slow_victims == SlowVictims::DoNotOverlap) || model.context.is_instant());

  const Term is_split = model.solver.any(model.scans, [&](const Scan& scan) {
    return model.solver.count(scan.flavors, [&](FlavorId flavor) { return nomination.is_given.at(flavor); }) >
               Amount(1) ||
           model.solver.any(scan.flavors, [&](FlavorId flavor) {
             return nomination.is_given.at(flavor) && !std::ranges::contains(scan.homes, flavor);
           });
  });
  if (auto open =
          rule_out(step, cycle.preempts && is_split, "may choose other flavors after it has preempted"))
    return open;
  if (auto open = rule_out(step, cycle.preempts && !is_secured(*step, next, nomination.charges),
                           "might lose the right to its victims while they stop"))
    return open;

  const Charges plan = step->request.at_home(model);
  // A workload that finds nothing has been tried at its smallest size.
  const Term is_no_larger = model.solver.all(step->request.amounts, [&](const auto& planned) {
    return step->tried.amounts.at(planned.first) <= planned.second;
  });

  model.solver.suppose(has_home(*step) && is_secured(*step, step->state, plan));
  model.solver.suppose(keeps_its_size(*step) ? step->is_tried_as_asked()
                                             : nomination.is_viable() || is_no_larger);
  if (auto open = rule_out(step, !nomination.is_viable(),
                           "might find too few victims once some of them have stopped"))
    return open;
  return rule_out(
      step, cycle.is_displaced || (!cycle.is_admitted && !cycle.preempts && !is_secured(*step, next, plan)),
      "might lose the room that it made to another queue");
}

/// A step of a run in which every step has `condition`. Finitely many workloads are evicted for ever only if
/// they are admitted for ever, so a leaf that admits nobody in such a step comes to rest.
Term for_ever(Step& step, Term condition) {
  smt::Solver& solver = step.model.solver;
  std::set<QuotaNodeId> at_rest;
  for (std::size_t known = -1; std::exchange(known, at_rest.size()) != at_rest.size();) {
    for (const Leaf& leaf : step.model.leaves) {
      const auto rival = std::ranges::find(step.cycle.rivals, &leaf, &Rival::leaf);
      if (at_rest.contains(leaf.id) ||
          (rival != step.cycle.rivals.end() && solver.may_hold(condition && rival->is_admitted)))
        continue;
      at_rest.insert(leaf.id);
      condition = condition && !step.cycle.has_victim_in.at(leaf.id) && step.model.all([&](FlavorResource x) {
        return step.state.held.at(x).at(leaf.id) == step.state.running.at(x).at(leaf.id);
      });
    }
  }
  return condition;
}

/// That evictions go on, while the workload is secured.
Term has_eviction(Step& step) {
  return step.cycle.has_other_preemptor || (step.cycle.preempts && any_of(step, step.nomination.evicts_in));
}

/// A secured workload is admitted once nobody is stopping. Such a moment comes if victims do not overlap.
std::optional<Obligation> find_endless_wait(const StepPtr& step) {
  const bool drains =
      step->model.context.is_instant() || step->model.slow_victims == SlowVictims::DoNotOverlap;
  // No size up to the last one fails, so it preempts for another size only so often.
  const Term waits =
      for_ever(*step, !step->cycle.is_admitted && implies(step->cycle.preempts, step->is_tried_as_asked()));
  const Term goes_on = waits && has_eviction(*step);
  if (!step->model.solver.may_hold(goes_on)) return std::nullopt;
  if (!drains)
    return Obligation{"might wait for ever for victims that other preemptions keep adding to", step, goes_on};
  // It fits at that moment. If it then goes on fitting, fewer heads can be admitted in its place.
  const Charges plan = step->request.at_home(step->model);
  const Term fits = waits && step->model.fits(step->state.held, plan);
  const bool goes_on_fitting =
      !step->model.solver.may_hold(fits && !step->model.fits(step->cycle.next.held, plan));
  return rule_out(step, (goes_on_fitting ? for_ever(*step, fits) : waits) && !step->state.is_anyone_stopping,
                  "might be passed over again and again once its victims have stopped");
}

/// That the owner borrows something for which a suspect may evict, or would with the claimant, or that the
/// claimant evicts one of the owner's own.
Term unsettles_owner(Step& step, QuotaNodeId owner, const Suspects& suspects) {
  TreeModel& model = step.model;
  const Table& table = model.table;
  const Term evicts_inside = model.solver.any(model.leaves, [&](const Leaf& leaf) {
    return step.nomination.has_victim_in.at(leaf.id) && is_on_path(table, owner, leaf.id);
  });
  const auto is_exposed = [&](QueueId queue) {
    return is_on_path(table, owner, table.queues[queue].quota_node);
  };
  if (std::ranges::none_of(suspects.exposed, is_exposed)) return evicts_inside;
  return evicts_inside || model.solver.any(table.quota_nodes[owner].slots, [&](SlotId slot) {
    const FlavorResource x = table.slots[slot].flavor_resource;
    const auto may_contest = [&](QueueId other) {
      // Fair sharing goes into a cohort that borrows anything at all.
      return !is_exposed(other) && model.summary(other).evicts_others &&
             (model.quota(table.queues[other].quota_node, x).potential_available.is_positive() ||
              table.queues[other].some_flavor_has_topology ||
              (table.has_fair_sharing() && owner != model.own));
    };
    const auto charge = step.nomination.charges.find(x);
    const Leaves added =
        charge == step.nomination.charges.end() ? Leaves() : Leaves{{model.own, charge->second}};
    return model.running.usage(x, added).borrows(owner) &&
           std::ranges::any_of(suspects.preempting, may_contest);
  });
}

/// Whether no suspect evicts the holder of something that its queue has within its nominal quota. Without a
/// choice of flavors, the jobs of a queue that fit that quota together stay within it.
bool is_never_a_victim(const TreeModel& own, const Suspects& suspects) {
  const VerificationContext& context = own.context;
  const auto may_evict_it = [&](const PendingWorkload& preemptor) {
    Step step(context, preemptor, among(context, suspects), suspects.slow_victims, Step::Size::Any);
    TreeModel& model = step.model;
    if (!step.nomination.has_victim_in.contains(own.own)) return true;
    return model.solver.may_hold(
        step.nomination.has_victim_in.at(own.own) && model.any([&](FlavorResource x) {
          const Term is_contested = model.is_short(step.state.held, x, step.nomination.charges.at(x)) ||
                                    model.queue.some_flavor_has_topology;
          return is_contested && !model.usage(step.state.held, x).borrows(own.own) &&
                 std::ranges::contains(own.flavor_resources, x);
        }));
  };
  return groups_with_a_choice(own.queue) == 0 && !own.summary(own.pending.queue).evicts_own &&
         std::ranges::none_of(suspects.preempting, [&](QueueId other) {
           return other != own.pending.queue && own.summary(other).evicts_others &&
                  own.summary(other).may_meet(own.summary(own.pending.queue)) &&
                  std::ranges::any_of(workloads_of(context, other), may_evict_it);
         });
}

/// Whether other jobs of the claimant's queue come and go.
enum class Company : std::uint8_t { None, Restless };

/// Sooner or later the claimant is admitted or preempts, and one that has preempted is admitted.
std::optional<Obligation> find_endless_denial(const Claimant& claimant, const StepPtr& step,
                                              Company company) {
  TreeModel& model = step->model;
  const Cycle& cycle = step->cycle;
  const Nomination& nomination = step->nomination;
  const std::optional<Obligation> waits = rule_out_for(claimant, step, !cycle.is_admitted, lost_to_a_loop);
  // Under StrictFIFO, a job that comes back can take its place at the head.
  if (!waits || (company == Company::Restless && model.queue.is_strict())) return waits;

  if (model.solver.may_hold(!sees_home(*step, step->state))) {
    if (auto open = find_scan_past_home(model.context, claimant, false)) return open;
  }
  model.solver.suppose(sees_home(*step, step->state));
  // Wherever it preempts, it must have a claim too. That flavor is then its home in some other state.
  const Term strays = cycle.preempts && model.any([&](FlavorResource x) {
    return nomination.is_granted(step->request, x) &&
           nomination.charges.at(x) >
               model.usage(step->state.held, x).available_under(claimant.owner, model.own);
  });
  if (auto open = rule_out(step, strays || !nomination.is_viable(), lost_to_a_loop)) return open;
  const Term is_overtaken = !cycle.is_admitted && !cycle.preempts;
  if (auto open = rule_out(step, company == Company::None ? for_ever(*step, is_overtaken) : is_overtaken,
                           lost_to_a_loop))
    return open;
  if (find_lost_room(step) || find_endless_wait(step)) return Obligation{lost_to_a_loop};
  return std::nullopt;
}

}  // namespace

Step::Step(const VerificationContext& context, const PendingWorkload& pending, const ActivityOf& activity,
           SlowVictims slow_victims, Size size)
    : model(context, pending, activity, slow_victims),
      request(size == Size::Any ? resized(model, any_request(model)) : any_request(model)),
      state(any_state(model)),
      tried(size == Size::Any ? resized(model, request) : request),
      nomination(nominate(model, state, tried)),
      cycle(serve(model, state, tried, nomination)) {
  for (const Scan& scan : model.scans) {
    const FlavorId last = scan.group->flavors.back();
    if (request.is_home.contains(last) && !model.queue.has(Verb::Flavors))
      model.solver.require(!(request.is_home.at(last) && state.resumes_past_home.at(scan.group)));
  }
}

Term Step::is_tried_as_asked() {
  return model.solver.all(request.amounts,
                          [&](const auto& asked) { return tried.amounts.at(asked.first) == asked.second; });
}

Term Step::has_claim(QuotaNodeId owner, const Holdings& held) {
  const Charges home = request.at_home(model);
  return has_home(*this) && model.any([&](FlavorResource x) { return home.at(x) > Amount(); }) &&
         model.all([&](FlavorResource x) {
           return implies(request.is_home.at(x.flavor) && request.is_asked.at(x.resource),
                          home.at(x) <= model.usage(held, x).available_under(owner, model.own));
         });
}

std::optional<Obligation> find_denial_at_rest(const VerificationContext& context, const Claimant& claimant) {
  const Table& table = context.table();
  // What is held for a preemptor is let go once its victims have stopped, and all are then requeued.
  const auto may_hold_for_good = [&](QueueId other) {
    return !is_on_path(table, claimant.owner, table.queues[other].quota_node) &&
           may_hold_quota(context, other);
  };
  if (table.rules_around(claimant.pending.queue).has(Verb::Reserve) &&
      std::ranges::any_of(context.live_queues(table.quota_nodes[claimant.owner].root), may_hold_for_good))
    return Obligation{"its quota might be held for a workload of another queue"};

  static const Suspects nobody;
  const StepPtr step = step_with_claim(context, claimant, among(context, nobody));
  if (auto open = rule_out(step, !step->nomination.is_viable() && sees_home(*step, step->state),
                           "it might find no victims where its quota is lent"))
    return open;
  return rule_out_for(claimant, step, !step->cycle.is_admitted,
                      "the head of another queue might go on reserving its quota");
}

std::optional<Obligation> find_denial_in_loop(const VerificationContext& context, const Claimant& claimant,
                                              const Suspects& suspects) {
  const Table& table = context.table();
  const QueueId queue = claimant.pending.queue;
  // A loop takes room on the nodes too, so that they cannot be assumed to have it.
  if (table.rules_around(queue).has(Verb::Reserve) || context.places_on_given_nodes(queue))
    return Obligation{lost_to_a_loop};
  const auto is_inside = [&](QueueId other) {
    return is_on_path(table, claimant.owner, table.queues[other].quota_node);
  };
  const auto is_restless = [&](QueueId other) {
    return is_inside(other) && suspects.activity_of(context, other).is_evicted;
  };
  const StepPtr step = step_with_claim(context, claimant, among(context, suspects), suspects.slow_victims);
  if (std::ranges::none_of(context.live_queues(table.quota_nodes[claimant.owner].root), is_restless) ||
      !rule_out_for(claimant, step, unsettles_owner(*step, claimant.owner, suspects), lost_to_a_loop))
    return find_endless_denial(claimant, step, Company::None);

  // Other jobs of its queue may then be evicted for ever, for what they borrow of other resources.
  if (claimant.owner != step->model.own || !is_never_a_victim(step->model, suspects))
    return Obligation{lost_to_a_loop};
  const auto activity = [&](QueueId other) { return suspects.activity_of(context, other); };
  const auto in_company = std::make_shared<Step>(context, claimant.pending, activity, suspects.slow_victims);
  in_company->model.solver.suppose(in_company->has_claim(claimant.owner, in_company->state.held));
  return find_endless_denial(claimant, in_company, Company::Restless);
}

bool outwaits_borrowers(const VerificationContext& context, const Claimant& claimant) {
  const StepPtr step = step_with_claim(context, claimant, std::bind_front(unrestricted, std::cref(context)));
  TreeModel& model = step->model;
  if (!model.queue.is_strict() || groups_with_a_choice(model.queue) > 0 || model.may(PreemptionScope::Own) ||
      model.may(PreemptionScope::Borrowers) ||
      model.table.rules_around(claimant.pending.queue).has(Verb::Reserve))
    return false;
  // The invariant is that it fits beside all that was admitted after it became the head.
  const Holdings newer = model.holdings([&](FlavorResource x, const Leaf& leaf) {
    return model.solver.new_integer(model.solver.constant({}), step->state.held.at(x).at(leaf.id));
  });
  const Holdings next = model.holdings([&](FlavorResource x, const Leaf& leaf) {
    return newer.at(x).at(leaf.id) + step->cycle.next.held.at(x).at(leaf.id) -
           step->state.held.at(x).at(leaf.id);
  });
  const Charges home = step->request.at_home(model);
  return !model.solver.may_hold(!step->cycle.is_admitted && model.fits(newer, home) &&
                                (!model.fits(next, home) || model.fits(step->state.held, home)));
}

std::optional<Obligation> find_endless_preemption(const VerificationContext& context,
                                                  const PendingWorkload& pending, const ActivityOf& activity,
                                                  SlowVictims slow_victims) {
  const auto step = std::make_shared<Step>(context, pending, activity, slow_victims, Step::Size::Any);
  // While it is the head, its queue admits nobody, and so runs out of victims.
  const bool has_only_own_victims =
      std::ranges::none_of(step->model.leaves | std::views::drop(1),
                           [](const Leaf& leaf) { return leaf.activity.is_evicted && leaf.reach.some; });
  if (has_only_own_victims && step->model.queue.is_strict()) return std::nullopt;
  if (step->model.is_on_nodes && context.shares_nodes_with_another_tree(pending.queue))
    return Obligation{"might lose the room that it made on the nodes to another tree"};
  if (auto open = find_lost_room(step)) return open;
  return has_only_own_victims ? std::nullopt : find_endless_wait(step);
}

std::optional<Obligation> find_refusal_to_reclaim(const VerificationContext& context,
                                                  const PendingWorkload& pending, ResourceId resource) {
  const auto step = std::make_shared<Step>(context, pending, [](QueueId) { return Activity(); });
  TreeModel& model = step->model;
  const Holdings& held = step->state.held;
  const Charges home = step->request.at_home(model);
  const auto is_short = [&](FlavorResource x) { return model.is_short(held, x, home.at(x)); };
  const auto borrows = [&](FlavorResource x) {
    return home.at(x) > Amount() && model.would_borrow(model.own, held, x, home.at(x));
  };
  const Term is_such_a_job =
      has_home(*step) && model.any([&](FlavorResource x) { return is_short(x) && x.resource == resource; }) &&
      model.any([&](FlavorResource x) { return borrows(x) && x.resource != model.table.pods; }) &&
      model.all([&](FlavorResource x) {
        return step->nomination.charges.at(x) == home.at(x) &&
               implies(is_short(x), !borrows(x) && x.resource != model.table.pods);
      });
  // With the same rights, the search is the same as for a job that asks only for what is within its quota.
  const ForLeaves rights = sure_rights(model, step->state, step->request, home);
  const Term loses_a_right = model.solver.any(model.leaves, [&](const Leaf& leaf) {
    return !rights.at(leaf.id) && leaf.reach.some && model.any([&](FlavorResource x) {
      return is_short(x) &&
             held.at(x).at(leaf.id) > (leaf.is_queue ? model.quota(leaf.id, x).total : Amount());
    });
  });
  // Rules, and the nodes, can answer otherwise for a job that asks for more.
  const Table::RuleSummary& rules = model.table.rules_around(pending.queue);
  const bool may_differ = model.queue.some_flavor_has_topology || rules.has(Verb::Reserve) ||
                          rules.has(Verb::Flavors) || rules.tells_alike_apart ||
                          rules.asks(Attribute::Borrowing) || rules.asks(Attribute::Request) ||
                          rules.asks(Attribute::Pods);
  return rule_out(step, is_such_a_job && (loses_a_right || step->nomination.is_fit || may_differ),
                  "its quota allows a job to be refused, but no run was found in which one is");
}

}  // namespace kueuec::verifier
