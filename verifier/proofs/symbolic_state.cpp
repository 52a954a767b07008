#include "verifier/proofs/symbolic_state.h"

#include "verifier/simulation/job_groups.h"

namespace kueuec::verifier {
namespace {

/// The queue and a few of its neighbours, to be modelled one by one.
std::vector<QueueId> representatives(const VerificationContext& context, QueueId queue,
                                     std::span<const QueueId> neighbours) {
  constexpr std::size_t few = 2;
  constexpr std::size_t many = 12;
  std::vector<QueueId> chosen(std::from_range,
                              neighbours.first(neighbours.size() <= many ? neighbours.size() : few));
  const auto standing = std::ranges::find_if(neighbours, [&](QueueId other) {
    return context.traffic(other).summary.is_among(Bookers::Persistent);
  });
  if (standing != neighbours.end()) chosen.push_back(*standing);
  chosen.push_back(queue);
  return chosen;
}

constexpr std::size_t max_narrowed_queues = 16;

}  // namespace

SymbolicState::SymbolicState(const VerificationContext& of_context, const QuotaClaim& made)
    : context(of_context),
      table(context.table()),
      claim(made),
      queue(table.queues[claim.queue]),
      neighbours(neighbours_of(context, claim.queue)),
      solver(context.solver_cache()),
      model(context, solver, table.quota_node_of(claim.queue).root,
            representatives(context, claim.queue, neighbours), max_narrowed_queues),
      pending(context, solver, model, claim),
      borrower_priority(new_priority(solver, context, neighbours)) {
  solver.suppose(pending.premise());
}

bool SymbolicState::some_neighbour(const std::function<bool(const QueueSummary&)>& has) const {
  return std::ranges::any_of(neighbours, [&](QueueId other) { return has(context.traffic(other).summary); });
}

Term SymbolicState::is_short() const {
  return pending.some([](const SymbolicWorkload::Option& option) { return option.is_home && !option.fits; });
}

Profile SymbolicState::pending_profile() const {
  Profile profile(context, claim.queue, claim.sample);
  if (claim.owner == queue.quota_node && !claim.borrows_what_is_free)
    profile = profile.with(Attribute::Borrowing, false);
  return claim.has_time_passed ? profile.aged() : profile;
}

Profile SymbolicState::victim_profile(const Sample* sample) const {
  const Profile profile = sample ? Profile(sample->spec) : Profile();
  return claim.has_time_passed ? profile.outgrown({Attribute::Age, Attribute::Running}) : profile;
}

Term SymbolicState::is_protected(Term victim_priority, PreemptionScope scope, const Sample* victim) {
  const Term queue_time_gap = solver.new_integer(Amount(-1), Amount(1));
  return !allows(solver, table.decision(claim.queue, scope), pending.priority(), victim_priority,
                 queue_time_gap, pending_profile(), victim_profile(victim));
}

void SymbolicState::reproduce(Simulator& simulator, std::optional<std::int32_t> priority) {
  const auto priority_in = [&](QueueId other) {
    if (priority && other != claim.queue) return *priority;
    return static_cast<std::int32_t>(
        solver.value(other == claim.queue ? pending.priority() : borrower_priority).units());
  };
  simulator.reset();
  for (const JobGroup& job_group : model.job_groups(priority_in, UsageModel::Siblings::OnlyUsageInParent))
    admit_group(simulator, job_group);
}

std::vector<Term> SymbolicState::wishes() {
  std::vector<Term> wished;
  for (const Table::Quota& quota : table.quota_node_of(claim.queue).quotas)
    wished.push_back(equals(model.usage(queue.quota_node, quota.flavor_resource), {}));
  wished.append_range(pending.wishes());
  wished.push_back(equals(borrower_priority, {}));
  wished.append_range(model.wishes());
  return wished;
}

}  // namespace kueuec::verifier
