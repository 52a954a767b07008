#include "verifier/model/step.h"

#include <ranges>
#include <set>

namespace kueuec::verifier {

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

bool Step::may_renominate() {
  return !cycle.may_renominate.is_false() && model.solver.may_hold(cycle.may_renominate);
}

Term Step::is_tried_as_asked() {
  return model.solver.all(request.amounts,
                          [&](const auto& asked) { return tried.amounts.at(asked.first) == asked.second; });
}

Term Step::has_claim(QuotaNodeId owner, const Holdings& held) {
  const Charges home = request.at_home(model);
  return has_home() && model.any([&](FlavorResource x) { return home.at(x) > Amount(); }) &&
         model.all([&](FlavorResource x) {
           return implies(request.is_home.at(x.flavor) && request.is_asked.at(x.resource),
                          home.at(x) <= model.usage(held, x).available_under(owner, model.own));
         });
}

Term Step::has_home() {
  return model.solver.all(model.scans, [&](const Scan& scan) {
    return implies(
        model.solver.any(scan.resources, [&](ResourceId each) { return request.is_asked.at(each); }),
        model.solver.any(scan.homes, [&](FlavorId flavor) { return request.is_home.at(flavor); }));
  });
}

Term Step::sees_home(const State& at) {
  return !model.solver.any(std::views::values(at.resumes_past_home), std::identity());
}

/// Finitely many workloads are evicted for ever only if they are admitted for ever. So a leaf that admits
/// nobody in such a step comes to rest, and that may keep another from admitting.
Term Step::for_ever(Term condition) {
  std::set<QuotaNodeId> at_rest;
  const auto comes_to_rest = [&](const Leaf& leaf) {
    const auto rival = std::ranges::find(cycle.rivals, &leaf, &Rival::leaf);
    if (at_rest.contains(leaf.id) ||
        (rival != cycle.rivals.end() && model.solver.may_hold(condition && rival->is_admitted)))
      return false;
    at_rest.insert(leaf.id);
    condition = condition && !cycle.has_victim_in.at(leaf.id) && model.all([&](FlavorResource x) {
      return state.held.at(x).at(leaf.id) == state.running.at(x).at(leaf.id);
    });
    return true;
  };
  for (bool has_changed = true; has_changed;)
    has_changed = std::ranges::count_if(model.leaves, comes_to_rest) > 0;
  return condition;
}

std::optional<Obligation> rule_out(const StepPtr& step, Term condition, std::string_view reason) {
  if (step->model.solver.may_hold(condition)) return Obligation{reason, step, condition};
  if (step->may_renominate())
    return Obligation{"might be nominated again after sharing a victim", step, step->cycle.may_renominate};
  return std::nullopt;
}

std::optional<Obligation> once_for_each_shape(
    const VerificationContext& context, const PendingWorkload& pending,
    const std::function<std::optional<Obligation>(const PendingWorkload&)>& find, IfOpen if_open) {
  constexpr std::size_t wide = 16;
  if (context.live_queues(context.table().quota_node_of(pending.queue).root).size() > wide) {
    PendingWorkload any = pending;
    any.numbers = smt::Solver::Numbers::Symbolic;
    if (std::optional<Obligation> open = find(any); !open || if_open == IfOpen::GiveUp) return open;
  }
  return find(pending);
}

}  // namespace kueuec::verifier
