#include "verifier/termination.h"

#include <fmt/format.h>

#include "verifier/threats.h"

namespace kueuec::verifier {
namespace {

bool may_evict_own(const World& world, QueueId queue) {
  const Decision& decision = world.table().decision(queue, PreemptionScope::Own);
  const Tenancy& tenancy = world.tenancy(queue);
  if (!tenancy.is_narrowed) return decision.allows_anything();
  for (const Sample* preemptor : tenancy.samples) {
    for (const Sample* victim : tenancy.samples) {
      for (const std::int64_t gap : {-1, 0, 1}) {
        if (decision.allows({preemptor->spec.priority, victim->spec.priority, gap})) return true;
      }
    }
  }
  return false;
}

/// Only a borrower can be evicted by another queue.
bool may_evict_others(const World& world, QueueId queue) {
  const Table& table = world.table();
  const auto is_other_borrower = [&](QueueId other) { return other != queue && may_borrow(table, other); };
  return table.decision(queue, PreemptionScope::Borrowers).allows_anything() &&
         std::ranges::any_of(world.live_queues(table.holder_of(queue).root), is_other_borrower);
}

bool evicts_only_those_behind(const Decision& own) {
  return std::ranges::all_of(own.representatives(), [&](const Facts& facts) {
    return !own.allows(facts) || facts.victim_priority < facts.workload_priority ||
           (facts.victim_priority == facts.workload_priority && facts.queue_time_gap > 0);
  });
}

/// Whether a workload that has preempted, and whose victims are gone, can be served after someone who takes
/// its room.
bool may_lose_its_room(const World& world, QueueId queue, const Sample* sample) {
  const Table& table = world.table();
  const Neighbours neighbours(world, queue);
  smt::Solver solver(world.oracle());
  UsageModel model(world, solver, table.holder_of(queue).root, neighbours.representatives_with(queue));
  const Claimant claimant(world, solver, model, queue, sample);

  // Reclaiming in a flat cohort takes a demand that is within nominal quota, but `pods` and zeros are not in
  // the demand.
  const bool evicts_for_any_demand =
      table.may_evict_to_borrow(queue) || may_evict_own(world, queue) || table.holder_of(queue).depth > 1;
  std::vector<Term> within_ceiling;
  std::vector<Term> borrowed;
  for (const Claimant::Option& option : claimant.options()) {
    for (const Claimant::Want& want : option.wants) {
      within_ceiling.push_back(model.usage(table.queues[queue].holder, want.cell) + want.amount <=
                               model.quota(table.queues[queue].holder, want.cell).ceiling);
      borrowed.push_back(!want.is_within_nominal &&
                         (solver.truth(evicts_for_any_demand || want.cell.resource == table.pods) ||
                          equals(want.amount, {})));
    }
  }
  if (solver.ask(solver.all(within_ceiling) && solver.any(borrowed)) != smt::Answer::Impossible) return true;
  solver.require(claimant.premise());
  return solver.ask(Threats(world, solver, model, claimant, queue, neighbours).is_overtaken()) !=
         smt::Answer::Impossible;
}

std::string doubt_admission_of_preemptors(const World& world, QueueId id) {
  const Table& table = world.table();
  const Table::Queue& queue = table.queues[id];
  const Tenancy& tenancy = world.tenancy(id);
  if (!evicts_only_those_behind(table.decision(id, PreemptionScope::Own)) || queue.orders_by_usage)
    return "may evict a workload that is then served before the preemptor";
  if (std::ranges::any_of(tenancy.samples, &Sample::is_elastic))
    return "has a sample that can change its size between two tries";
  if (world.places_on_given_nodes(id)) return "preempts for room on nodes, which is not modelled";

  const bool is_alone = world.live_queues(table.holder_of(id).root).size() == 1;
  const bool scan_is_steady =
      is_alone && !queue.covers_pods && std::ranges::none_of(tenancy.samples, &Sample::has_several_pod_sets);
  if (groups_with_a_choice(queue) > 0 && !scan_is_steady)
    return "may choose other flavors after it has preempted";
  // Others can take its room only so often, if it never evicts them.
  if (!may_evict_others(world, id)) return "";

  const auto may_lose = [&](const Sample* sample) { return may_lose_its_room(world, id, sample); };
  const bool is_at_risk =
      tenancy.is_narrowed ? std::ranges::any_of(tenancy.samples, may_lose) : may_lose(nullptr);
  return is_at_risk ? "might lose the room that it made to another queue" : "";
}

}  // namespace

std::vector<QueueId> preemptors_in(const World& world, HolderId root) {
  std::vector<QueueId> preemptors = world.live_queues(root);
  std::erase_if(preemptors, [&](QueueId queue) {
    return !may_evict_own(world, queue) && !may_evict_others(world, queue);
  });
  return preemptors;
}

std::string doubt_termination(const World& world, HolderId root) {
  const std::vector<QueueId> preemptors = preemptors_in(world, root);
  if (preemptors.empty()) return "";
  if (preemptors.size() > 1) return "several queues preempt";
  const std::string doubt = doubt_admission_of_preemptors(world, preemptors.front());
  return doubt.empty() ? "" : fmt::format("queue `{}` {}", world.table().name_of(preemptors.front()), doubt);
}

}  // namespace kueuec::verifier
