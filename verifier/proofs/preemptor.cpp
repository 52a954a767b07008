#include "verifier/proofs/preemptor.h"

#include <ranges>

#include "verifier/context/jobs.h"

namespace kueuec::verifier {
namespace {

constexpr std::string_view chooses_again = "may choose other flavors after it has preempted";

/// Whether two flavors of a group have room for some pod sets of any workload. Z3 would take long to find
/// that out.
bool can_be_split(const VerificationContext& context, QueueId queue) {
  const Table& table = context.table();
  return !context.is_instant() &&
         std::ranges::any_of(table.queues[queue].groups, [&](const Table::Group& group) {
           return std::ranges::count_if(group.flavors, [&](FlavorId flavor) {
                    return std::ranges::any_of(group.resources, [&](ResourceId resource) {
                      return table.slots[table.find_slot(table.queues[queue].quota_node, {flavor, resource})]
                          .potential_available.is_positive();
                    });
                  }) > 1;
         });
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
         state.has_room_on_nodes && step.sees_home(state);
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

/// That preempting secures the workload, and that it then stays the head of its queue and secured.
std::optional<Obligation> find_lost_room(const StepPtr& step) {
  TreeModel& model = step->model;
  const Cycle& cycle = step->cycle;
  const Nomination& nomination = step->nomination;
  const Term overlaps = cycle.has_other_preemptor || (step->state.is_anyone_stopping && nomination.evicts);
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
  if (auto open = rule_out(step, cycle.preempts && is_split, chooses_again)) return open;
  if (auto open = rule_out(step, cycle.preempts && !is_secured(*step, next, nomination.charges),
                           "might lose the right to its victims while they stop"))
    return open;

  const Charges plan = step->request.at_home(model);
  // A workload that finds nothing has been tried at its smallest size.
  const Term is_no_larger = model.solver.all(step->request.amounts, [&](const auto& planned) {
    return step->tried.amounts.at(planned.first) <= planned.second;
  });

  model.solver.suppose(step->has_home() && is_secured(*step, step->state, plan));
  model.solver.suppose(keeps_its_size(*step) ? step->is_tried_as_asked()
                                             : nomination.is_viable() || is_no_larger);
  if (auto open = rule_out(step, !nomination.is_viable(),
                           "might find too few victims once some of them have stopped"))
    return open;
  if (unsticks_after_lost_turn(model.table.kueue_version) && !model.queue.is_strict()) {
    if (auto open = rule_out(step, !cycle.is_admitted && !cycle.preempts,
                             "might lose a turn, and with it its place at the head"))
      return open;
  }
  return rule_out(
      step, cycle.is_displaced || (!cycle.is_admitted && !cycle.preempts && !is_secured(*step, next, plan)),
      "might lose the room that it made to another queue");
}

/// That evictions go on, while the workload is secured.
Term has_eviction(Step& step) {
  return step.cycle.has_other_preemptor || (step.cycle.preempts && step.nomination.evicts);
}

/// A secured workload is admitted once nobody is stopping. Such a moment comes if victims do not overlap.
std::optional<Obligation> find_endless_wait(const StepPtr& step) {
  const bool drains =
      step->model.context.is_instant() || step->model.slow_victims == SlowVictims::DoNotOverlap;
  // No size up to the last one fails, so it preempts for another size only so often.
  const Term waits =
      step->for_ever(!step->cycle.is_admitted && implies(step->cycle.preempts, step->is_tried_as_asked()));
  const Term goes_on = waits && has_eviction(*step);
  if (!step->model.solver.may_hold(goes_on)) return std::nullopt;
  if (!drains)
    return Obligation{"might wait for ever for victims that other preemptions keep adding to", step, goes_on};
  // It fits at that moment. If it then goes on fitting, fewer heads can be admitted in its place.
  const Charges plan = step->request.at_home(step->model);
  const Term fits = waits && step->model.fits(step->state.held, plan);
  const bool goes_on_fitting = !step->model.solver.may_hold(
      fits && (step->cycle.preempts || !step->model.fits(step->cycle.next.held, plan)));
  return rule_out(step, (goes_on_fitting ? step->for_ever(fits) : waits) && !step->state.is_anyone_stopping,
                  "might be passed over again and again once its victims have stopped");
}

}  // namespace

std::optional<Obligation> find_preemption_in_vain(const StepPtr& step) {
  return find_lost_room(step).or_else([&] { return find_endless_wait(step); });
}

std::optional<Obligation> find_endless_preemption(const VerificationContext& context,
                                                  const PendingWorkload& pending, const ActivityOf& activity,
                                                  SlowVictims slow_victims) {
  const Table& table = context.table();
  const QueueId queue = pending.queue;
  // While it is the head, its queue admits nobody, and so runs out of victims.
  const bool has_only_own_victims =
      std::ranges::none_of(context.live_queues(table.quota_node_of(queue).root), [&](QueueId other) {
        return other != queue && activity(other).is_evicted &&
               context.traffic(queue).summary.may_meet(context.traffic(other).summary) &&
               may_evict(context, queue, other);
      });
  if (has_only_own_victims && table.queues[queue].is_strict()) return std::nullopt;
  if (pending.sample == nullptr && can_be_split(context, queue)) return Obligation{chooses_again};
  if (context.shares_nodes_with_another_tree(queue))
    return Obligation{"might lose the room that it made on the nodes to another tree"};
  const auto step = std::make_shared<Step>(context, pending, activity, slow_victims, Step::Size::Any);
  return has_only_own_victims ? find_lost_room(step) : find_preemption_in_vain(step);
}

}  // namespace kueuec::verifier
