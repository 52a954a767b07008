#include "verifier/proofs/entitled_workload.h"

#include <ranges>

#include "verifier/context/jobs.h"
#include "verifier/context/rules.h"
#include "verifier/proofs/preemptor.h"

namespace kueuec::verifier {
namespace {

constexpr std::string_view lost_to_a_loop = "endless preemptions in its cohort might take its room each time";

/// Whatever any queue can do at all.
Activity unrestricted(const VerificationContext& context, QueueId queue) {
  const QueueSummary& summary = context.traffic(queue).summary;
  return {true, true, summary.preempts(), summary.is_among(Booking::Reserving)};
}

/// Nobody but the workload waits or stops at or below the owner, though the step may evict there.
StepPtr step_with_claim(const VerificationContext& context, const EntitledWorkload& entitled,
                        const ActivityOf& activity, SlowVictims slow_victims = SlowVictims::MayOverlap) {
  const Table& table = context.table();
  const auto with_owner_idle = [&](QueueId queue) {
    const Activity of_queue = activity(queue);
    return is_on_path(table, entitled.owner, table.queues[queue].quota_node)
               ? Activity{.is_evicted = of_queue.is_evicted}
               : of_queue;
  };
  auto step = std::make_shared<Step>(context, entitled.pending, with_owner_idle, slow_victims);
  TreeModel& model = step->model;
  model.solver.suppose(step->has_claim(entitled.owner, step->state.held));
  for (const Leaf& leaf : model.leaves) {
    if (!is_on_path(table, entitled.owner, leaf.id)) continue;
    model.solver.suppose(step->nomination.evicts_in.at(leaf.id) ||
                         !step->nomination.has_victim_in.at(leaf.id));
    for (const auto& [x, held] : step->state.held)
      model.solver.suppose(held.at(leaf.id) == step->state.running.at(x).at(leaf.id));
  }
  if (entitled.is_alone_in_queue) {
    for (const Table::Quota& quota : table.quota_nodes[model.own].quotas)
      model.solver.suppose(equals(model.running.leaves(quota.flavor_resource).at(model.own), {}));
  }
  return step;
}

/// In how many of the workload's turns a condition must be ruled out.
enum class Turns : std::uint8_t { All, AgainAndAgain };

/// Whether a scan that starts past the workload's home can make a difference to it.
///
/// A StrictFIFO head is tried for ever, and a single scan then starts afresh again and again. Otherwise it is
/// an invariant that its scans start at or before its home whenever it has a claim, or is about to.
std::optional<Obligation> find_scan_past_home(const VerificationContext& context,
                                              const EntitledWorkload& entitled, Turns turns) {
  PendingWorkload pending = entitled.pending;
  pending.has_time_passed = false;
  const auto step =
      std::make_shared<Step>(context, pending, std::bind_front(unrestricted, std::cref(context)),
                             SlowVictims::MayOverlap, Step::Size::Any);
  TreeModel& model = step->model;
  const auto has_choice = [](const Scan& scan) { return scan.group->flavors.size() > 1; };
  const bool has_one_scan = !model.may_split && std::ranges::count_if(model.scans, has_choice) <= 1;
  if (has_one_scan && model.queue.is_strict() && turns == Turns::AgainAndAgain) return std::nullopt;

  // Its scans end before the next job does, unless they can go round for ever. Only evictions then make a
  // claim.
  bool needs_claim = has_one_scan && !model.queue.is_strict() && entitled.owner == model.own;
  if (needs_claim) {
    const UnsettledQueues nobody;
    Step at_rest(context, pending, nobody.activity(context));
    needs_claim =
        !at_rest.model.solver.may_hold(at_rest.nomination.is_viable() && !at_rest.cycle.is_admitted);
  }
  const Holdings empty =
      model.holdings([&](FlavorResource, const Leaf&) { return model.solver.constant({}); });
  const auto holds = [&](const State& state) {
    return implies(step->has_claim(entitled.owner, needs_claim ? state.running : empty),
                   step->sees_home(state));
  };
  // It tries other sizes only if the full one does not fit.
  model.solver.suppose(
      implies(step->sees_home(step->state) && model.fits(step->state.held, step->request.at_home(model)),
              step->is_tried_as_asked()));
  return rule_out(step, holds(step->state) && !step->cycle.is_admitted && !holds(step->cycle.next),
                  "after a lost turn, the flavor scan might resume past the flavor that has its quota");
}

/// Rules out a condition on a step with a claim: first where the scans see its home, and then the other case.
std::optional<Obligation> rule_out_for(const EntitledWorkload& entitled, const StepPtr& step, Term condition,
                                       Turns turns, std::string_view reason) {
  if (auto open = rule_out(step, condition && step->sees_home(step->state), reason)) return open;
  if (!step->model.solver.may_hold(condition && !step->sees_home(step->state))) return std::nullopt;
  return find_scan_past_home(step->model.context, entitled, turns);
}

/// That the owner borrows something for which an unsettled queue may evict, or would with the workload, or
/// that the claimant evicts one of the owner's own.
Term unsettles_owner(Step& step, QuotaNodeId owner, const UnsettledQueues& unsettled) {
  TreeModel& model = step.model;
  const Table& table = model.table;
  const Term evicts_inside = model.solver.any(model.leaves, [&](const Leaf& leaf) {
    return step.nomination.has_victim_in.at(leaf.id) && is_on_path(table, owner, leaf.id);
  });
  const auto is_exposed = [&](QueueId queue) {
    return is_on_path(table, owner, table.queues[queue].quota_node);
  };
  if (std::ranges::none_of(unsettled.exposed, is_exposed)) return evicts_inside;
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
           std::ranges::any_of(unsettled.preempting, may_contest);
  });
}

bool keeps_owner_at_rest(const VerificationContext& context, const EntitledWorkload& entitled,
                         const UnsettledQueues& unsettled) {
  const StepPtr step =
      step_with_claim(context, entitled, unsettled.activity(context), unsettled.slow_victims);
  return !rule_out_for(entitled, step, unsettles_owner(*step, entitled.owner, unsettled), Turns::All,
                       lost_to_a_loop);
}

/// Whether no unsettled queue evicts the holder of something that its queue has within its nominal quota.
/// Without a choice of flavors, the jobs of a queue that fit that quota together stay within it.
bool is_never_a_victim(const TreeModel& own, const UnsettledQueues& unsettled) {
  const VerificationContext& context = own.context;
  const auto may_evict_it = [&](const PendingWorkload& preemptor) {
    Step step(context, preemptor, unsettled.activity(context), unsettled.slow_victims, Step::Size::Any);
    TreeModel& model = step.model;
    if (!step.nomination.has_victim_in.contains(own.own) || step.may_renominate()) return true;
    return model.solver.may_hold(
        step.nomination.has_victim_in.at(own.own) && model.any([&](FlavorResource x) {
          const Term is_contested = model.is_short(step.state.held, x, step.nomination.charges.at(x)) ||
                                    model.queue.some_flavor_has_topology;
          return is_contested && !model.usage(step.state.held, x).borrows(own.own) &&
                 std::ranges::contains(own.flavor_resources, x);
        }));
  };
  return groups_with_a_choice(own.queue) == 0 && !own.summary(own.pending.queue).evicts_own &&
         std::ranges::none_of(unsettled.preempting, [&](QueueId other) {
           return other != own.pending.queue && own.summary(other).evicts_others &&
                  own.summary(other).may_meet(own.summary(own.pending.queue)) &&
                  std::ranges::any_of(workloads_of(context, other), may_evict_it);
         });
}

/// Whether other jobs of the workload's queue come and go.
enum class QueueState : std::uint8_t { None, Restless };

/// Sooner or later the workload is admitted or preempts, and one that has preempted is admitted.
std::optional<Obligation> find_endless_denial(const EntitledWorkload& entitled, const StepPtr& step,
                                              QueueState company) {
  TreeModel& model = step->model;
  const Cycle& cycle = step->cycle;
  const Nomination& nomination = step->nomination;
  std::optional<Obligation> waits =
      rule_out_for(entitled, step, !cycle.is_admitted, Turns::AgainAndAgain, lost_to_a_loop);
  // Under StrictFIFO, a job that comes back can take its place at the head.
  if (!waits || (company == QueueState::Restless && model.queue.is_strict())) return waits;

  if (model.solver.may_hold(!step->sees_home(step->state))) {
    if (auto open = find_scan_past_home(model.context, entitled, Turns::All)) return open;
  }
  model.solver.suppose(step->sees_home(step->state));
  // Wherever it preempts, it must have a claim too. That flavor is then its home in some other state.
  const Term strays = cycle.preempts && model.any([&](FlavorResource x) {
    return nomination.is_granted(step->request, x) &&
           nomination.charges.at(x) >
               model.usage(step->state.held, x).available_under(entitled.owner, model.own);
  });
  if (auto open = rule_out(step, strays || !nomination.is_viable(), lost_to_a_loop)) return open;
  const Term is_overtaken = !cycle.is_admitted && !cycle.preempts;
  if (auto open = rule_out(step, company == QueueState::None ? step->for_ever(is_overtaken) : is_overtaken,
                           lost_to_a_loop))
    return open;
  if (find_preemption_in_vain(step)) return Obligation{lost_to_a_loop};
  return std::nullopt;
}

}  // namespace

std::optional<Obligation> find_denial_at_rest(const VerificationContext& context,
                                              const EntitledWorkload& entitled) {
  const Table& table = context.table();
  // What is held for a preemptor is let go once its victims have stopped, and all are then requeued.
  const auto may_hold_for_good = [&](QueueId other) {
    return !is_on_path(table, entitled.owner, table.queues[other].quota_node) &&
           may_hold_quota(context, other);
  };
  if (table.rules_around(entitled.pending.queue).has(Verb::Reserve) &&
      std::ranges::any_of(context.live_queues(table.quota_nodes[entitled.owner].root), may_hold_for_good))
    return Obligation{"its quota might be held for a workload of another queue"};

  const UnsettledQueues nobody;
  const StepPtr step = step_with_claim(context, entitled, nobody.activity(context));
  // The engine has a state in which it has a claim. A model without one would prove anything.
  if (!step->model.solver.may_hold(step->model.solver.truth(true)))
    return Obligation{"the model has no state in which it has a claim"};
  if (auto open = rule_out(step, !step->nomination.is_viable() && step->sees_home(step->state),
                           "it might find no victims where its quota is lent"))
    return open;
  return rule_out_for(entitled, step, !step->cycle.is_admitted, Turns::AgainAndAgain,
                      "the head of another queue might go on reserving its quota");
}

std::optional<Obligation> find_denial_in_loop(const VerificationContext& context,
                                              const EntitledWorkload& entitled,
                                              const UnsettledQueues& unsettled) {
  const Table& table = context.table();
  const QueueId queue = entitled.pending.queue;
  // A loop takes room on the nodes too, so that they cannot be assumed to have it.
  if (table.rules_around(queue).has(Verb::Reserve) || context.places_on_given_nodes(queue))
    return Obligation{lost_to_a_loop};
  const auto is_inside = [&](QueueId other) {
    return is_on_path(table, entitled.owner, table.queues[other].quota_node);
  };
  const auto is_restless = [&](QueueId other) {
    return is_inside(other) && unsettled.activity_of(context, other).is_evicted;
  };
  const auto outside = [&](QueueId other) {
    return is_inside(other) ? Activity() : unsettled.activity_of(context, other);
  };
  if (std::ranges::none_of(context.live_queues(table.quota_nodes[entitled.owner].root), is_restless) ||
      keeps_owner_at_rest(context, entitled, unsettled))
    return find_endless_denial(entitled, step_with_claim(context, entitled, outside, unsettled.slow_victims),
                               QueueState::None);

  // Other jobs of its queue may then be evicted for ever, for what they borrow of other resources.
  const auto step =
      std::make_shared<Step>(context, entitled.pending, unsettled.activity(context), unsettled.slow_victims);
  if (entitled.owner != step->model.own || !is_never_a_victim(step->model, unsettled))
    return Obligation{lost_to_a_loop};
  step->model.solver.suppose(step->has_claim(entitled.owner, step->state.held));
  return find_endless_denial(entitled, step, QueueState::Restless);
}

bool outwaits_borrowers(const VerificationContext& context, const EntitledWorkload& entitled) {
  const StepPtr step = step_with_claim(context, entitled, std::bind_front(unrestricted, std::cref(context)));
  TreeModel& model = step->model;
  if (!model.queue.is_strict() || groups_with_a_choice(model.queue) > 0 || model.may(PreemptionScope::Own) ||
      model.may(PreemptionScope::Borrowers) ||
      model.table.rules_around(entitled.pending.queue).has(Verb::Reserve))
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
  return !step->may_renominate() &&
         !model.solver.may_hold(!step->cycle.is_admitted && model.fits(newer, home) &&
                                (!model.fits(next, home) || model.fits(step->state.held, home)));
}

}  // namespace kueuec::verifier
