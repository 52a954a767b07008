#include "verifier/proofs/reclaim.h"

namespace kueuec::verifier {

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
  const Term is_such_a_job = step->has_home() && model.any([&](FlavorResource x) {
    return is_short(x) && x.resource == resource;
  }) && model.any([&](FlavorResource x) { return borrows(x) && x.resource != model.table.pods; }) &&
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
  // This is about the nomination alone.
  step->cycle.may_renominate = model.solver.truth(false);
  return rule_out(step, is_such_a_job && (loses_a_right || step->nomination.is_fit || may_differ),
                  "a job that borrows might lose its right to evict");
}

}  // namespace kueuec::verifier
