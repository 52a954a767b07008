#include "verifier/world/priorities.h"

namespace kueuec::verifier {

Priorities priorities_of(const World& world, QueueId queue, const Sample* sample) {
  if (sample) return {sample->spec.priority, sample->spec.priority};
  return {world.tenancy(queue).lowest_priority, world.tenancy(queue).highest_priority};
}

/// A rule cannot tell apart two priorities on the same side of its numbers and of each other, so those next
/// to a number or to the end of a range stand for all. Round ones come first, for the sake of stories.
std::optional<Facts> find_allowed(const Decision& decision, Priorities preemptors, Priorities victims) {
  if (!decision.reaches(preemptors.second, victims.first)) return std::nullopt;
  std::vector<std::int64_t> marks;
  for (const Decision::Axis& axis : decision.axes) marks.append_range(axis.cuts);
  marks.append_range(std::array{victims.first, victims.second, preemptors.first, preemptors.second});
  const auto representatives = [&](Priorities range) {
    std::vector<std::int32_t> found;
    const auto add = [&](std::int64_t priority) {
      const auto within =
          static_cast<std::int32_t>(std::clamp<std::int64_t>(priority, range.first, range.second));
      if (!std::ranges::contains(found, within)) found.push_back(within);
    };
    add(0);
    add(100);
    for (const std::int64_t mark : marks) {
      for (const std::int64_t offset : {0, 1, -1, 2, -2}) add(mark + offset);
    }
    return found;
  };
  const std::vector<std::int32_t> own = representatives(preemptors);
  for (const std::int32_t victim : representatives(victims)) {
    for (const std::int32_t preemptor : own) {
      for (const std::int64_t gap : {-1, 1, 0}) {
        if (const Facts facts{preemptor, victim, gap}; decision.allows(facts)) return facts;
      }
    }
  }
  return std::nullopt;
}

bool may_evict(const World& world, QueueId preemptor, QueueId victim) {
  const Decision& decision = world.table().decision(
      preemptor, preemptor == victim ? PreemptionScope::Own : PreemptionScope::Borrowers);
  const auto of_some_workload = [&](QueueId queue, auto holds) {
    const Tenancy& tenancy = world.tenancy(queue);
    if (!tenancy.is_narrowed) return holds(priorities_of(world, queue, nullptr));
    return std::ranges::any_of(tenancy.samples, [&](const Sample* sample) {
      return !sample->flavors.empty() && holds(priorities_of(world, queue, sample));
    });
  };
  return decision.allows_anything() && of_some_workload(preemptor, [&](Priorities own) {
           return of_some_workload(victim, [&](Priorities other) {
             return decision.allows_everything || find_allowed(decision, own, other).has_value();
           });
         });
}

bool evicts_only_those_behind(const Decision& decision) {
  return std::ranges::all_of(decision.representatives(), [&](const Facts& facts) {
    return !decision.allows(facts) || facts.victim_priority < facts.workload_priority ||
           (facts.victim_priority == facts.workload_priority && facts.queue_time_gap > 0);
  });
}

}  // namespace kueuec::verifier
