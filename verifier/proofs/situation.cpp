#include "verifier/proofs/situation.h"

namespace kueuec::verifier {
namespace {

/// The queue and a few of its neighbours, to be modelled one by one.
std::vector<QueueId> representatives(const World& world, QueueId queue, std::span<const QueueId> neighbours) {
  constexpr std::size_t few = 2;
  constexpr std::size_t many = 12;
  std::vector<QueueId> chosen(std::from_range,
                              neighbours.first(neighbours.size() <= many ? neighbours.size() : few));
  const auto standing = std::ranges::find_if(
      neighbours, [&](QueueId other) { return world.tenancy(other).habits.is_among(Bookers::Standing); });
  if (standing != neighbours.end()) chosen.push_back(*standing);
  chosen.push_back(queue);
  return chosen;
}

constexpr std::size_t max_narrowed_queues = 16;

}  // namespace

Situation::Situation(const World& of_world, const Entitlement& made)
    : world(of_world),
      table(world.table()),
      claim(made),
      queue(table.queues[claim.queue]),
      neighbours(neighbours_of(world, claim.queue)),
      solver(world.oracle()),
      model(world, solver, table.holder_of(claim.queue).root, representatives(world, claim.queue, neighbours),
            max_narrowed_queues),
      claimant(world, solver, model, claim),
      borrower_priority(new_priority(solver, world, neighbours)) {
  solver.require(claimant.premise());
}

bool Situation::some_neighbour(const std::function<bool(const Habits&)>& has) const {
  return std::ranges::any_of(neighbours, [&](QueueId other) { return has(world.tenancy(other).habits); });
}

Term Situation::is_short() const {
  return claimant.some([](const Claimant::Option& option) { return option.is_home && !option.fits; });
}

Profile Situation::claimant_profile() const {
  Profile profile(world, claim.queue, claim.sample);
  if (claim.owner == queue.holder && !claim.borrows_what_is_free)
    profile = profile.with(Attribute::Borrowing, false);
  return claim.has_time_passed ? profile.aged() : profile;
}

Profile Situation::victim_profile(const Sample* sample) const {
  const Profile profile = sample ? Profile(sample->spec) : Profile();
  return claim.has_time_passed ? profile.outgrown({Attribute::Age, Attribute::Running}) : profile;
}

Term Situation::is_protected(Term victim_priority, PreemptionScope scope, const Sample* victim) {
  const Term queue_time_gap = solver.new_integer(Amount(-1), Amount(1));
  return !allows(solver, table.decision(claim.queue, scope), claimant.priority(), victim_priority,
                 queue_time_gap, claimant_profile(), victim_profile(victim));
}

void Situation::stage(Rehearsal& rehearsal, std::optional<std::int32_t> priority) {
  const auto priority_in = [&](QueueId other) {
    if (priority && other != claim.queue) return *priority;
    return static_cast<std::int32_t>(
        solver.value(other == claim.queue ? claimant.priority() : borrower_priority).units());
  };
  rehearsal.reset();
  for (const Tenant& tenant : model.tenants(priority_in, UsageModel::Crowds::OnlyDraw))
    move_in(rehearsal, tenant);
}

std::vector<Term> Situation::wishes() {
  std::vector<Term> wished;
  for (const Table::Quota& quota : table.holder_of(claim.queue).quotas)
    wished.push_back(equals(model.usage(queue.holder, quota.cell), {}));
  wished.append_range(claimant.wishes());
  wished.push_back(equals(borrower_priority, {}));
  wished.append_range(model.wishes());
  return wished;
}

}  // namespace kueuec::verifier
