#include "verifier/world/habits.h"

#include <ranges>

#include "verifier/world/jobs.h"
#include "verifier/world/priorities.h"

namespace kueuec::verifier {
namespace {

Amount bounded(Amount amount) { return std::min(amount, beyond_any_usage); }

Bookers narrowest_for(const Table& table, QueueId id, bool has_several_pod_sets) {
  const Table::Queue& queue = table.queues[id];
  // An assignment that stops at an ignored pod set is booked in every cycle, and never admitted.
  if (has_several_pod_sets && table.ignore_undeclared) return Bookers::Standing;
  if (table.decision(id, PreemptionScope::Borrowers).allows_everything) return Bookers::All;
  // A BestEffortFIFO head is set aside once all its scans end together, and two scans can stay out of step.
  const std::size_t scans = groups_with_a_choice(queue) * (has_several_pod_sets ? 2 : 1);
  return queue.is_strict() || scans > 1 ? Bookers::Standing : Bookers::Reserving;
}

/// A queue that lends nothing always has room within its quota, and so no use for a victim elsewhere.
bool may_need_others_gone(const Table& table, QueueId id) {
  const Table::Holder& holder = table.holder_of(id);
  const auto lends = [&](SlotId slot) {
    // Under a cohort that has quota, it can evict for that as well.
    for (bool is_own = true; is_set(table.slots[slot].parent);
         slot = table.slots[slot].parent, is_own = false) {
      if (table.slots[slot].total != (is_own ? table.slots[slot].kept : Amount())) return true;
    }
    return false;
  };
  return table.may_evict_to_borrow(id) || table.queues[id].covers_pods ||
         table.queues[id].some_flavor_has_topology || std::ranges::any_of(holder.slots, lends);
}

Capacity capacity_of_queue(const World& world, QueueId queue, const Table::Slot& slot) {
  if (!world.can_hold(queue, slot.cell)) return {};
  const Habits& habits = world.tenancy(queue).habits;
  Capacity capacity;
  capacity.draw = beyond_any_usage;
  capacity.overshooting_queues = Amount(habits.overshoots ? 1 : 0);
  for (std::size_t group = 0; group <= std::to_underlying(habits.narrowest); ++group)
    capacity.groups[group] = {Amount(1), bounded(slot.total - slot.kept)};
  if (habits.borrows) capacity.borrowers = capacity.groups.front();
  return capacity;
}

}  // namespace

Habits::Habits(const World& world, QueueId queue) {
  const Table& table = world.table();
  const std::vector<Table::Group>& groups = table.queues[queue].groups;
  has_several_pod_sets = std::ranges::any_of(world.tenancy(queue).samples, &Sample::has_several_pod_sets);
  narrowest = narrowest_for(table, queue, has_several_pod_sets);
  const Tenancy& tenancy = world.tenancy(queue);
  for (const SlotId id : table.holder_of(queue).slots) {
    const Table::Slot& slot = table.slots[id];
    const auto can_get_it = [&](const Sample* sample) {
      return std::ranges::contains(sample->flavors, slot.cell.flavor);
    };
    if (tenancy.is_narrowed && std::ranges::none_of(tenancy.samples, can_get_it)) continue;
    flavors |= std::uint64_t{1} << (std::to_underlying(slot.cell.flavor) % 64);
    borrows |= slot.ceiling > slot.total;
  }
  evicts_own = may_evict(world, queue, queue);
  evicts_others = table.decision(queue, PreemptionScope::Borrowers).allows_anything() &&
                  may_need_others_gone(table, queue);
  const bool has_one_resource = groups.size() == 1 && groups.front().resources.size() == 1;
  overshoots = borrows && evicts_own && !has_one_resource && !table.has_fair_sharing();
}

std::vector<QueueId> neighbours_of(const World& world, QueueId queue) {
  std::vector<QueueId> neighbours = world.live_queues(world.table().holder_of(queue).root);
  const Habits& own = world.tenancy(queue).habits;
  std::erase_if(neighbours,
                [&](QueueId other) { return other == queue || !own.may_meet(world.tenancy(other).habits); });
  return neighbours;
}

void Capacity::combine(const Capacity& other, int sign) {
  const auto change = [&](Amount& sum, Amount part) { sum += Amount(sign * part.units()); };
  change(draw, other.draw);
  change(kept, other.kept);
  change(lent, other.lent);
  change(overshooting_queues, other.overshooting_queues);
  change(borrowers.queues, other.borrowers.queues);
  change(borrowers.lent, other.borrowers.lent);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    change(groups[group].queues, other.groups[group].queues);
    change(groups[group].lent, other.groups[group].lent);
  }
}

Capacities::Capacities(const World& world)
    : own_(world.table().slots.size()), below_(world.table().slots.size()) {
  const Table& table = world.table();
  for (const Table::Holder& holder : std::views::reverse(table.holders)) {
    for (const SlotId id : holder.slots) {
      const Table::Slot& slot = table.slots[id];
      Capacity& own = own_[id] =
          is_set(holder.queue) ? capacity_of_queue(world, holder.queue, slot) : below_[id];
      const Amount kept = std::min(slot.kept, bounded(own.draw));
      own.draw = std::min(bounded(own.draw) - kept, slot.draw_limit);
      own.kept = bounded(own.kept + kept);
      own.lent = bounded(slot.total - slot.kept);
      if (is_set(slot.parent)) below_[slot.parent].add(own);
    }
  }
}

}  // namespace kueuec::verifier
