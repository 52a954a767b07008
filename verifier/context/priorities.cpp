#include "verifier/context/priorities.h"

#include <ranges>

namespace kueuec::verifier {

Priorities priorities_of(const VerificationContext& context, QueueId queue, const Sample* sample) {
  if (sample) return {sample->spec.priority, sample->spec.priority};
  return {context.traffic(queue).lowest_priority, context.traffic(queue).highest_priority};
}

std::int32_t highest_priority(const VerificationContext& context, QueueId queue) {
  const QueueTraffic& traffic = context.traffic(queue);
  if (!traffic.is_narrowed) return traffic.highest_priority;
  return std::ranges::max(traffic.samples |
                          std::views::transform([](const Sample* sample) { return sample->spec.priority; }));
}

Profile::Profile(const VerificationContext& context, QueueId queue, const Sample* sample)
    : priorities(priorities_of(context, queue, sample)), spec(sample ? &sample->spec : nullptr) {}

Profile Profile::with(Attribute flag, bool value) const {
  Profile result = *this;
  result.known[std::to_underlying(flag)] = value;
  return result;
}

Profile Profile::outgrown(std::initializer_list<Attribute> numbers) const {
  Profile result = *this;
  for (const Attribute number : numbers) result = result.with(number, true);
  return result;
}

std::optional<bool> Profile::answer(const Trait& trait) const {
  return spec && trait.is_fixed() ? trait.holds_of(*spec) : known[std::to_underlying(trait.attribute)];
}

/// A rule cannot tell apart two priorities on the same side of its numbers and of each other, so those next
/// to a number or to the end of a range stand for all. Round ones come first, for the sake of stories.
std::optional<Facts> find_case(const Decision& decision, bool outcome, const Profile& workload,
                               const Profile& victim) {
  const Priorities preemptors = workload.priorities;
  const Priorities victims = victim.priorities;
  if (outcome ? !decision.reaches(preemptors.second, victims.first) : decision.allows_everything)
    return std::nullopt;
  const auto is_known_to_be = [&](bool value) {
    return decision
        .with_traits({},
                     [&](const Trait& trait) {
                       return (trait.party == RuleSubject::Victim ? victim : workload).answer(trait) == value;
                     })
        .traits;
  };
  const std::uint32_t yes = is_known_to_be(true);
  const std::uint32_t no = is_known_to_be(false);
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
  const std::vector<std::int32_t> theirs = representatives(victims);
  for (std::uint32_t traits = 0; traits < 1U << decision.traits.size(); ++traits) {
    if ((traits & yes) != yes || (traits & no) != 0) continue;
    for (const auto [other, preemptor, gap] :
         std::views::cartesian_product(theirs, own, std::array{-1, 1, 0})) {
      if (const Facts facts{preemptor, other, gap, traits}; decision.allows(facts) == outcome) return facts;
    }
  }
  return std::nullopt;
}

bool may_evict(const VerificationContext& context, QueueId preemptor, QueueId victim) {
  const Decision& decision = context.table().decision(
      preemptor, preemptor == victim ? PreemptionScope::Own : PreemptionScope::Borrowers);
  const auto of_some_workload = [&](QueueId queue, auto holds) {
    const QueueTraffic& traffic = context.traffic(queue);
    if (!traffic.is_narrowed) return holds(Profile(context, queue, nullptr));
    return std::ranges::any_of(traffic.samples, [&](const Sample* sample) {
      return !sample->flavors.empty() && holds(Profile(context, queue, sample));
    });
  };
  return decision.allows_anything() && of_some_workload(preemptor, [&](const Profile& own) {
           return of_some_workload(victim, [&](const Profile& other) {
             return decision.allows_everything || find_case(decision, true, own, other).has_value();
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
