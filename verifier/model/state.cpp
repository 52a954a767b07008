// The states of the step model, and what changes them between cycles.

#include <ranges>

#include "verifier/context/jobs.h"
#include "verifier/context/offers.h"
#include "verifier/model/phases.h"

namespace kueuec::verifier {
namespace {

/// With `is_elastic`, a sample has any size at which it can be admitted.
std::map<ResourceId, Term> any_amounts(TreeModel& model, const std::map<ResourceId, Term>& is_asked,
                                       bool is_elastic) {
  const Sample* sample = model.pending.sample;
  std::map<ResourceId, Term> amounts;
  for (const auto& [resource, asked] : is_asked) {
    const Amount least(resource == model.table.pods ? 1 : 0);
    const Amount most = std::max(least, model.context.traffic(model.pending.queue).largest_request(resource));
    amounts[resource] =
        sample ? model.solver.constant({}) : only_if(asked, model.solver.new_integer(least, most));
  }
  for (const PodSetSpec& pod_set : sample ? std::span(sample->smallest.pod_sets) : std::span<PodSetSpec>()) {
    const std::int32_t fewest =
        is_elastic ? fewest_pods(pod_set) : std::max(pod_set.count - pod_set.reclaimable, 0);
    const Term pods = model.solver.new_integer(Amount(fewest), Amount(pod_set.count));
    for (const Scan& scan : model.scans) {
      for (const auto& [resource, per_pod] : per_pod_demand(model.table, *scan.group, pod_set))
        amounts[resource] = amounts.at(resource) + per_pod * pods;
    }
  }
  return amounts;
}

/// A cycle counts its victims as gone. So two heads that each fit what is free are both admitted, and so is
/// one that is wrongly taken to fit.
void bound_held(TreeModel& model, const Holdings& held) {
  std::size_t admitted = 0;
  bool is_any_misjudged = false;
  for (const QueueId queue : model.context.live_queues(model.running.slice().root)) {
    admitted += model.activity(queue).is_admitted ? 1 : 0;
    is_any_misjudged |= model.activity(queue).is_admitted && model.summary(queue).may_be_taken_to_fit;
  }
  const bool has_two_and_preemptor =
      admitted > 1 && model.context.live_queues(model.running.slice().root).size() > 2;
  for (const QuotaNodeId id : std::views::keys(model.running.slice().children)) {
    const QueueId queue = model.table.quota_nodes[id].queue;
    const bool may_exceed =
        is_set(queue) ? model.summary(queue).may_be_taken_to_fit : has_two_and_preemptor || is_any_misjudged;
    if (!may_exceed || model.slow_victims == SlowVictims::DoNotOverlap) {
      model.assume(Contract::HeldTwiceOnlyByVictims,
                   model.all([&](FlavorResource x) { return model.usage(held, x).respects_limit(id); }));
    }
  }
}

}  // namespace

Charges Request::at_home(const TreeModel& model) const {
  return model.charges(
      [&](FlavorResource x) { return only_if(is_home.at(x.flavor), amounts.at(x.resource)); });
}

Request any_request(TreeModel& model) {
  smt::Solver& solver = model.solver;
  Request request;
  for (const Scan& scan : model.scans) {
    for (const ResourceId resource : scan.resources) {
      const bool is_sure = model.pending.sample != nullptr || resource == model.table.pods;
      request.is_asked[resource] = is_sure ? solver.truth(true) : solver.new_boolean();
    }
    const Term is_asked = solver.any(scan.resources, [&](ResourceId each) { return request.is_asked[each]; });
    for (const FlavorId flavor : scan.flavors) {
      const bool suits = std::ranges::contains(scan.homes, flavor);
      request.is_home[flavor] =
          scan.homes.size() == 1 ? is_asked && suits : solver.new_boolean(is_asked && suits);
    }
    solver.require(solver.count(scan.flavors, [&](FlavorId flavor) { return request.is_home[flavor]; }) <=
                   Amount(1));
  }
  request.amounts = any_amounts(model, request.is_asked, false);
  return request;
}

Request resized(TreeModel& model, Request request) {
  const Sample* sample = model.pending.sample;
  if (sample ? sample->is_elastic() : !model.context.is_instant())
    request.amounts = any_amounts(model, request.is_asked, true);
  return request;
}

State any_state(TreeModel& model) {
  smt::Solver& solver = model.solver;
  const auto is_evicted = [](const Leaf& leaf) { return leaf.activity.is_evicted; };
  State state{.is_anyone_stopping = solver.new_boolean(!model.context.is_instant() &&
                                                       std::ranges::any_of(model.leaves, is_evicted)),
              .has_room_on_nodes = model.is_on_nodes ? solver.new_boolean() : solver.truth(true)};
  state.running =
      model.holdings([&](FlavorResource x, const Leaf& leaf) { return model.running.leaves(x).at(leaf.id); });
  state.held = model.holdings([&](FlavorResource x, const Leaf& leaf) {
    const Term running = state.running[x][leaf.id];
    const bool has_any = leaf.is_queue
                             ? model.context.can_hold(leaf.queues.front(), x)
                             : model.running.siblings_capacity(leaf.id, x).usage_in_parent.is_positive();
    const Term may_stop = state.is_anyone_stopping && (is_evicted(leaf) && has_any);
    return solver.new_integer(running, if_then_else(may_stop, solver.constant(beyond_any_usage), running));
  });
  state.unclaimable = model.holdings([&](FlavorResource x, const Leaf& leaf) {
    const Term held = state.held[x][leaf.id];
    const Term running = state.running[x][leaf.id];
    return solver.new_integer(leaf.reach.some ? running : held,
                              leaf.reach.some && leaf.reach.all_that_stop ? running : held);
  });
  if (!state.is_anyone_stopping.is_false()) bound_held(model, state.held);
  for (const Scan& scan : model.scans)
    state.resumes_past_home[scan.group] = solver.new_boolean(scan.group->flavors.size() > 1);
  return state;
}

State stop_victims(TreeModel& model, const State& state, Term are_prompt) {
  State after = state;
  after.is_anyone_stopping = model.solver.new_boolean(state.is_anyone_stopping && !are_prompt);
  const auto some_of = [&](const Holdings& most, const Holdings& least) {
    return model.holdings([&](FlavorResource x, const Leaf& leaf) {
      const Term rest = least.at(x).at(leaf.id);
      return model.solver.new_integer(rest,
                                      if_then_else(after.is_anyone_stopping, most.at(x).at(leaf.id), rest));
    });
  };
  after.unclaimable = some_of(state.unclaimable, state.running);
  after.held = some_of(state.held, after.unclaimable);
  return after;
}

}  // namespace kueuec::verifier
