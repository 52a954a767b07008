#include "verifier/search/mutator.h"

#include <set>

#include <fmt/format.h>

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_copies = 64;
constexpr std::size_t max_pod_sets = 3;
constexpr std::size_t longest_stop_delay = 3;

/// Nothing unless the pods are elastic, and can be told apart.
std::optional<std::int32_t> elastic_count(const Table& table, const JobParameters::Pods& pods) {
  constexpr Int128 most = 100'000;
  const auto& [flavor_resource, amount] = *pods.amounts.begin();
  const Int128 count = amount.units() / round_unit(table.resources[flavor_resource.resource]).units();
  if (!pods.is_elastic || count < 2 || count > most) return std::nullopt;
  return static_cast<std::int32_t>(count);
}

Job make(const VerificationContext& context, const JobParameters& parameters) {
  if (parameters.sample) return copy_of(*parameters.sample);
  Job job;
  for (const JobParameters::Pods& pods : parameters.pod_sets) {
    const std::optional<std::int32_t> count = elastic_count(context.table(), pods);
    Job part = make_job(context, parameters.queue, pods.amounts, parameters.priority, count);
    PodSet& pod_set = part.made_up.pod_sets.front();
    if (!pods.is_tied) untie(pod_set);
    // Kueue lets only one pod set of a workload shrink.
    if (count && pod_set.count > 1 && !is_set(job.queue)) pod_set.min_count = 1;
    if (is_set(job.queue)) {
      pod_set.name = fmt::format("part-{}", job.made_up.pod_sets.size() + 1);
      job.made_up.pod_sets.push_back(std::move(pod_set));
    } else {
      job = std::move(part);
    }
  }
  return job;
}

}  // namespace

Amount grain_of(const Table& table, const Table::Slot& slot) {
  const Int128 scale =
      std::min(slot.total.is_positive() ? slot.total : slot.potential_available, Amount::largest_request())
          .units();
  Int128 unit = round_unit(table.resources[slot.flavor_resource.resource]).units();
  while (unit > 1 && scale > 0 && scale < 2 * unit) unit /= unit % 10 == 0 ? 10 : 2;
  return Amount(std::max<Int128>(scale / 4 / unit, 1) * unit);
}

GeneratedJob::GeneratedJob(const VerificationContext& context, JobParameters made_from)
    : parameters(std::move(made_from)), prepared(context, make(context, parameters)) {}

Mutator::Mutator(const VerificationContext& context, std::span<const QueueId> queues, Random& random)
    : context_(context), table_(context.table()), queues_(queues), random_(random) {
  std::set<std::int64_t> priorities = {0, 100, 200, 300};
  for (const QueueId queue : queues) {
    const QueueTraffic& traffic = context.traffic(queue);
    for (const Sample* sample : traffic.samples) {
      if (!sample->is_let_in) continue;
      // Elsewhere a sample must not change the jobs that are made up, or adding one could hide a finding.
      if (traffic.is_narrowed) {
        for (const std::int64_t step : {-100, 0, 100}) priorities.insert(sample->spec.priority + step);
      }
      samples_.push_back(sample);
      sample_jobs_[sample] = std::make_shared<GeneratedJob>(context, JobParameters{queue, sample});
    }
    for (const Table::Right& right : table_.queues[queue].rights) {
      for (const Decision::Axis& axis : table_.decisions[right.decision].axes) {
        if (axis.input != Input::WorkloadPriority && axis.input != Input::VictimPriority) continue;
        for (const std::int64_t cut : axis.cuts) priorities.insert_range(std::array{cut - 1, cut});
      }
    }
  }
  for (const std::int64_t priority : priorities) {
    if (std::in_range<std::int32_t>(priority)) priorities_.push_back(static_cast<std::int32_t>(priority));
  }
}

/// `make_job` can only hold one pod set of a fixed size to a bound.
bool Mutator::may_have(JobKinds kinds, QueueId queue) const {
  return kinds_ >= kinds && context_.traffic(queue).largest.empty();
}

/// Most often it fills, or just overflows, what some of the other jobs leave of a quota.
Amount Mutator::amount_for(QueueId queue, FlavorResource flavor_resource, const Events& events) {
  const Table::Slot& slot = table_.slots[table_.find_slot(table_.queues[queue].quota_node, flavor_resource)];
  const Amount grain = grain_of(table_, slot);
  const Amount potential_available = std::min(slot.potential_available, Amount::largest_request());
  const Amount nominal = std::min(slot.total, potential_available);
  const auto part_of = [&](Amount whole) {
    const auto grains = static_cast<std::size_t>(std::max<Int128>(whole.units() / grain.units(), 1));
    return Amount(grain.units() * static_cast<Int128>(1 + random_.below(grains)));
  };
  const auto rest_of = [&](Amount whole, bool of_everyone) {
    for (const Event& event : events) {
      if (!event.arrives || (!of_everyone && event.arrives->parameters.queue != queue) || random_.one_in(2))
        continue;
      for (const GroupDemand& demand : event.arrives->prepared.demands) {
        if (const auto asked = demand.amounts.find(flavor_resource.resource); asked != demand.amounts.end())
          whole -= asked->second;
      }
    }
    return random_.one_in(3) ? whole + grain : whole;
  };
  Amount amount;
  switch (random_.below(8)) {
    case 0: amount = grain; break;
    case 1:
    case 2: amount = part_of(nominal); break;
    case 3: amount = part_of(potential_available); break;
    case 4:
    case 5: amount = rest_of(nominal, false); break;
    case 6: amount = rest_of(potential_available, true); break;
    default: amount = nominal + part_of(potential_available - nominal);
  }
  return amount.is_positive() ? std::min(amount, std::max(potential_available, grain))
                              : part_of(nominal.is_zero() ? potential_available : nominal);
}

/// Usually one that another job asks for, since jobs that do not meet do nothing to each other.
FlavorResource Mutator::flavor_resource_for(QueueId queue, const Events& events) {
  const Table::QuotaNode& quota_node = table_.quota_node_of(queue);
  for (int tries = events.empty() || random_.one_in(4) ? 0 : 3; tries > 0; --tries) {
    const Event& event = random_.pick(events);
    if (!event.arrives || event.arrives->parameters.sample) continue;
    const std::map<FlavorResource, Amount>& amounts =
        random_.pick(event.arrives->parameters.pod_sets).amounts;
    const FlavorResource flavor_resource =
        std::next(amounts.begin(), static_cast<std::ptrdiff_t>(random_.below(amounts.size())))->first;
    if (is_set(table_.find_slot(table_.queues[queue].quota_node, flavor_resource))) return flavor_resource;
  }
  return random_.pick(quota_node.quotas).flavor_resource;
}

/// Has two queues change parts, if each has the other's flavor resources.
void Mutator::swap_queues(Events& events, QueueId a, QueueId b) {
  for (Event& event : events) {
    if (!event.arrives || event.arrives->parameters.sample) continue;
    JobParameters parameters = event.arrives->parameters;
    if (parameters.queue != a && parameters.queue != b) continue;
    const QueueId before = std::exchange(parameters.queue, parameters.queue == a ? b : a);
    bool can_play_it =
        !context_.traffic(parameters.queue).is_narrowed &&
        (parameters.pod_sets.size() == 1 || may_have(JobKinds::SeveralPodSets, parameters.queue));
    for (JobParameters::Pods& pods : parameters.pod_sets) {
      for (auto& [flavor_resource, amount] : pods.amounts) {
        const Table::Quota* quota =
            table_.find_quota(table_.queues[parameters.queue].quota_node, flavor_resource);
        can_play_it &= quota != nullptr &&
                       table_.queues[parameters.queue].groups.size() == table_.queues[before].groups.size();
        // What filled one quota fills the other.
        const Amount filled =
            table_.find_quota(table_.queues[before].quota_node, flavor_resource)->nominal.value;
        if (quota && amount >= filled && filled.is_positive())
          amount = std::min(amount - filled + quota->nominal.value, Amount::largest_request());
      }
    }
    if (can_play_it) event.arrives = std::make_shared<GeneratedJob>(context_, std::move(parameters));
  }
}

/// On the flavor that the pods already have in that group, if any.
void Mutator::ask_for(FlavorResource flavor_resource, QueueId queue, JobParameters::Pods& pods,
                      const Events& events) {
  const Table::Group* group = table_.queues[queue].group_of(flavor_resource.resource);
  for (const auto& [other, amount] : pods.amounts) {
    if (std::ranges::contains(group->resources, other.resource)) flavor_resource.flavor = other.flavor;
  }
  const bool asks_for_zero = kinds_ >= JobKinds::Zeros && !pods.amounts.empty() &&
                             flavor_resource.resource != table_.pods && random_.one_in(4);
  pods.amounts[flavor_resource] = asks_for_zero ? Amount() : amount_for(queue, flavor_resource, events);
}

JobParameters::Pods Mutator::new_pods(QueueId queue, const Events& events) {
  JobParameters::Pods pods{.is_tied = !random_.one_in(3),
                           .is_elastic = may_have(JobKinds::Elastic, queue) && random_.one_in(4)};
  ask_for(flavor_resource_for(queue, events), queue, pods, events);
  while (random_.one_in(3)) ask_for(flavor_resource_for(queue, events), queue, pods, events);
  return pods;
}

JobParameters Mutator::new_parameters(QueueId queue, const Events& events) {
  return {.queue = queue, .priority = random_.pick(priorities_), .pod_sets = {new_pods(queue, events)}};
}

Event Mutator::new_arrival(const Events& events) {
  Event event{.pause = new_pause()};
  if (!context_.is_instant())
    event.stop_delay = static_cast<std::uint8_t>(random_.below(longest_stop_delay + 1));
  const QueueId queue = random_.pick(queues_);
  const QueueTraffic& traffic = context_.traffic(queue);
  const bool is_made_up =
      kinds_ != JobKinds::Samples && !traffic.is_narrowed && !table_.quota_node_of(queue).quotas.empty();
  if (is_made_up || samples_.empty()) {
    if (is_made_up) event.arrives = std::make_shared<GeneratedJob>(context_, new_parameters(queue, events));
    return event;
  }
  const auto own =
      traffic.samples.empty() ? sample_jobs_.end() : sample_jobs_.find(random_.pick(traffic.samples));
  event.arrives = own == sample_jobs_.end() ? sample_jobs_.at(random_.pick(samples_)) : own->second;
  while (event.number < max_copies && random_.one_in(3)) event.number += 1 + random_.below(event.number);
  return event;
}

void Mutator::change(JobParameters& parameters, const Events& events) {
  JobParameters::Pods& pods = random_.pick(parameters.pod_sets);
  const auto some =
      std::next(pods.amounts.begin(), static_cast<std::ptrdiff_t>(random_.below(pods.amounts.size())));
  switch (random_.below(12)) {
    case 0:
    case 1: parameters.priority = random_.pick(priorities_); break;
    case 2:
    case 3: ask_for(flavor_resource_for(parameters.queue, events), parameters.queue, pods, events); break;
    case 4:
      if (pods.amounts.size() > 1) pods.amounts.erase(some);
      break;
    case 5: {
      bool& flag =
          may_have(JobKinds::Elastic, parameters.queue) && random_.one_in(2) ? pods.is_elastic : pods.is_tied;
      flag = !flag;
      break;
    }
    case 6: pods = new_pods(parameters.queue, events); break;
    case 7:
      if (parameters.pod_sets.size() > 1 + random_.below(max_pod_sets - 1)) {
        parameters.pod_sets.pop_back();
      } else if (may_have(JobKinds::SeveralPodSets, parameters.queue)) {
        parameters.pod_sets.push_back(new_pods(parameters.queue, events));
      }
      break;
    default: some->second = amount_for(parameters.queue, some->first, events);
  }
}

void Mutator::change(Events& events) {
  const auto anywhere = [&] {
    return events.begin() + static_cast<std::ptrdiff_t>(random_.below(events.size() + 1));
  };
  const auto chosen = events.begin() + static_cast<std::ptrdiff_t>(random_.below(events.size()));
  Event event = *chosen;
  switch (random_.below(events.size() < max_events ? 16 : 11)) {
    case 0:
      if (events.size() > 1) events.erase(chosen);
      break;
    case 1:
    case 2:
      events.erase(chosen);
      events.insert(anywhere(), std::move(event));
      break;
    case 3:
      chosen->pause = chosen->pause == Event::Pause::None ? Event::Pause::UntilRest : new_pause();
      break;
    case 11: events.insert(anywhere(), new_ending()); break;
    case 12: events.insert(anywhere(), event); break;
    case 13:
    case 14:
    case 15: {
      const Event added = new_arrival(events);
      events.insert(random_.one_in(3) ? events.end() : anywhere(), added);
      break;
    }
    default:
      if (!event.arrives) {
        chosen->number = random_.below(max_events);
      } else if (event.arrives->parameters.sample) {
        *chosen = random_.one_in(2) ? new_arrival(events)
                                    : Event{event.arrives, 1 + random_.below(event.number + 1), event.pause,
                                            event.stop_delay};
      } else {
        JobParameters parameters = event.arrives->parameters;
        chosen->arrives = nullptr;
        change(parameters, events);
        chosen->arrives = std::make_shared<GeneratedJob>(context_, std::move(parameters));
      }
  }
}

Schedule Mutator::new_schedule() {
  using enum Schedule::Stops;
  // Mostly those that Kueue has.
  static constexpr auto schedules = std::to_array<Schedule>({{AtOnce, 0},
                                                             {AtOnce, 0},
                                                             {AtOnce, 0},
                                                             {InQuickSuccession, 1},
                                                             {InQuickSuccession, 1},
                                                             {OneByOne, 1},
                                                             {OneByOne, 1},
                                                             {OneByOne, 0},
                                                             {AtOnce, 1},
                                                             {AtOnce, 2}});
  return context_.is_instant() ? Schedule() : random_.pick(schedules);
}

Event::Pause Mutator::new_pause() {
  if (random_.one_in(3)) return Event::Pause::None;
  return !context_.is_instant() && random_.one_in(8) ? Event::Pause::UntilIdle : Event::Pause::UntilRest;
}

Event Mutator::new_ending() {
  Event event{nullptr, random_.below(max_events), new_pause()};
  // A job that is made up can have any size to begin with.
  const bool plays_samples = kinds_ == JobKinds::Samples || std::ranges::any_of(queues_, [&](QueueId queue) {
                               return context_.traffic(queue).is_narrowed;
                             });
  if (!context_.is_instant() && plays_samples && random_.one_in(2))
    event.pod_set = static_cast<std::uint8_t>(random_.below(max_pod_sets));
  return event;
}

TestCase Mutator::invent(JobKinds kinds) {
  kinds_ = kinds;
  TestCase test_case{.schedule = new_schedule()};
  Events& events = test_case.events;
  for (std::size_t count = 3 + random_.below(4); count > 0; --count)
    events.push_back(events.size() > 1 && random_.one_in(8) ? new_ending() : new_arrival(events));
  return test_case;
}

TestCase Mutator::vary(TestCase test_case, JobKinds kinds) {
  kinds_ = kinds;
  if (kinds != JobKinds::Samples && random_.one_in(16)) {
    const QueueId one = random_.pick(queues_);
    swap_queues(test_case.events, one, random_.pick(queues_));
    return test_case;
  }
  if (!context_.is_instant() && random_.one_in(8)) {
    test_case.schedule = new_schedule();
    random_.pick(test_case.events).stop_delay =
        static_cast<std::uint8_t>(random_.below(longest_stop_delay + 1));
  } else {
    change(test_case.events);
  }
  while (random_.one_in(2)) change(test_case.events);
  return test_case;
}

}  // namespace kueuec::verifier
