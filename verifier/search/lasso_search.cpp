#include "verifier/search/lasso_search.h"

#include <ranges>
#include <set>

#include "verifier/search/setup.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_neighbours = 6;
constexpr std::size_t max_rivals = 40;
constexpr std::size_t max_copies_of_a_rival = 1000;

/// That of the next class in the input, if there is one.
std::int32_t above(std::int32_t priority, const Policy& policy) {
  std::set<std::int32_t> classes(std::from_range,
                                 std::views::transform(policy.priorities, &PriorityClass::value));
  if (const auto next = classes.upper_bound(priority); next != classes.end()) return *next;
  return static_cast<std::int32_t>(
      std::min<std::int64_t>(std::int64_t{priority} + 100, std::numeric_limits<std::int32_t>::max()));
}

/// For each resource that a job asks for, the flavor resources on which it might get it. The best to tell of
/// comes first.
std::vector<std::vector<FlavorResource>> flavor_resources_wanted_by(const Table& table,
                                                                    const PreparedJob& prepared) {
  std::vector<std::vector<FlavorResource>> wanted;
  for (std::size_t group = 0; group < prepared.demands.size(); ++group) {
    const GroupDemand& demand = prepared.demands[group];
    for (const auto& [resource, amount] : demand.amounts) {
      std::vector<FlavorResource> flavor_resources;
      for (std::size_t index = 0; index < demand.usable_by.size() && amount.is_positive(); ++index) {
        if (demand.usable_by[index] > 0)
          flavor_resources.push_back(
              {table.queues[prepared.job.queue].groups[group].flavors[index], resource});
      }
      if (!flavor_resources.empty()) wanted.push_back(std::move(flavor_resources));
    }
  }
  std::ranges::stable_sort(wanted, std::greater(), [&](const std::vector<FlavorResource>& flavor_resources) {
    return std::pair(flavor_resources.front().resource != table.pods,
                     interest_in(table.resources[flavor_resources.front().resource]));
  });
  return wanted;
}

}  // namespace

std::vector<Job> typical_jobs(Simulator& simulator, QueueId queue) {
  const VerificationContext& context = simulator.context();
  const Table& table = context.table();
  const QueueTraffic& traffic = context.traffic(queue);
  const std::int32_t priority =
      traffic.highest_priority > 0 && traffic.lowest_priority <= 0 ? 0 : traffic.lowest_priority;
  std::vector<FlavorResource> flavor_resources = flavor_resources_worth_telling(table, queue);
  std::ranges::stable_partition(flavor_resources, [&](FlavorResource flavor_resource) {
    return !table.slots[table.find_slot(table.queues[queue].quota_node, flavor_resource)]
                .potential_available.is_unlimited();
  });
  for (const FlavorResource flavor_resource : flavor_resources) {
    const Amount potential_available =
        table.slots[table.find_slot(table.queues[queue].quota_node, flavor_resource)].potential_available;
    if (potential_available.is_zero()) continue;
    Job small = make_job(context, queue,
                         {{flavor_resource, std::min(round_unit(table.resources[flavor_resource.resource]),
                                                     potential_available)}},
                         priority);
    if (!is_admitted_alone(simulator, small)) continue;
    if (potential_available.is_unlimited()) return {std::move(small)};
    Job large = make_job(context, queue, {{flavor_resource, potential_available}}, priority);
    // A rule can keep it out.
    if (!is_admitted_alone(simulator, large)) return {std::move(small)};
    return {std::move(small), std::move(large)};
  }
  return {};
}

LassoSearch::LassoSearch(Simulator& simulator, Job subject, Fuzzer::Jobs jobs, std::uint64_t seed)
    : simulator_(simulator),
      context_(simulator.context()),
      table_(context_.table()),
      random_(seed),
      subject_(context_, std::move(subject)),
      jobs_(jobs) {}

void LassoSearch::add_rival(Job job) {
  const PreparedJob& prepared = rivals_.emplace_back(context_, std::move(job));
  // Past usage never comes round, and only tells apart two LocalQueues.
  const auto has_other_route = [&](const PreparedJob& other) {
    return other.job.queue == prepared.job.queue &&
           std::tie(other.spec.namespace_name, other.spec.local_queue) !=
               std::tie(prepared.spec.namespace_name, prepared.spec.local_queue);
  };
  if (table_.queues[prepared.job.queue].orders_by_usage &&
      (has_other_route(subject_) || std::ranges::any_of(rivals_, has_other_route)))
    rivals_.pop_back();
}

void LassoSearch::add_rival_that_never_fits() {
  const QueueId queue = subject_.job.queue;
  std::map<FlavorResource, Amount> amounts;
  for (const Table::Group& group : table_.queues[queue].groups) {
    for (const ResourceId resource : group.resources) {
      Amount& amount = amounts[{group.flavors.front(), resource}];
      for (const FlavorId flavor : group.flavors)
        amount = std::max(amount,
                          table_.slots[table_.find_slot(table_.queues[queue].quota_node, {flavor, resource})]
                              .potential_available);
      amount = resource == table_.pods
                   ? Amount(1)
                   : std::min(amount + round_unit(table_.resources[resource]), Amount::largest_request());
    }
  }
  Job too_large = make_job(context_, queue, amounts, subject_.spec.priority);
  add_rival(too_large);
  // Where nothing is too large, one that asks for what the queue does not cover.
  if (context_.traffic(queue).largest.empty() && is_admitted_alone(simulator_, too_large)) {
    too_large.made_up.pod_sets.front() = pod_set_not_covered();
    add_rival(std::move(too_large));
  }
}

void LassoSearch::make_up_rivals(QueueId queue) {
  if (queue == subject_.job.queue && table_.queues[queue].is_strict()) add_rival_that_never_fits();
  for (const std::vector<FlavorResource>& flavor_resources : flavor_resources_wanted_by(table_, subject_)) {
    for (const FlavorResource flavor_resource : flavor_resources) {
      if (!context_.can_hold(queue, flavor_resource)) continue;
      const Table::Slot& slot =
          table_.slots[table_.find_slot(table_.queues[queue].quota_node, flavor_resource)];
      const Amount unit = round_unit(table_.resources[flavor_resource.resource]);
      const Amount potential_available = std::min(slot.potential_available, Amount::largest_request());
      std::set<Amount> sizes = {std::min(unit, potential_available),
                                std::min(slot.total, potential_available), potential_available};

      for (const Amount size : sizes) {
        if (size.is_positive())
          add_rival(make_job(context_, queue, {{flavor_resource, size}},
                             above(subject_.spec.priority, context_.given())));
      }
    }
  }
}

std::size_t LassoSearch::copies_to_fill(const PreparedJob& prepared) const {
  const Table::Queue& queue = table_.queues[prepared.job.queue];
  Int128 fewest = is_covered(table_, prepared.job.queue, prepared.spec) ? max_copies_of_a_rival : 1;
  for (std::size_t group = 0; group < prepared.demands.size(); ++group) {
    const GroupDemand& demand = prepared.demands[group];
    Int128 in_group = 0;
    for (std::size_t index = 0; index < demand.usable_by.size(); ++index) {
      Int128 on_flavor = demand.usable_by[index] > 0 ? max_copies_of_a_rival : 0;
      for (const auto& [resource, amount] : demand.amounts) {
        const Amount potential_available =
            table_.slots[table_.find_slot(queue.quota_node, {queue.groups[group].flavors[index], resource})]
                .potential_available;
        if (amount.is_positive())
          on_flavor = std::min(on_flavor, potential_available.units() / amount.units());
      }
      in_group += on_flavor;
    }
    if (demand.pod_sets > 0) fewest = std::min(fewest, in_group);
  }
  return static_cast<std::size_t>(fewest);
}

void LassoSearch::gather_rivals() {
  const QueueId own = subject_.job.queue;
  std::vector<QueueId> queues = neighbours_of(context_, own);
  queues.resize(std::min(queues.size(), max_neighbours));
  queues.insert(queues.begin(), own);
  // Each sample is the subject of a search, so of many, each meets only those that are likeliest to pass it.
  constexpr std::size_t fewest_rivals = 3;
  const std::size_t most = std::max(tries_for_each(context_.samples().size(), max_rivals), fewest_rivals);
  for (const QueueId queue : queues) {
    std::vector<const Sample*> samples = context_.traffic(queue).samples;
    if (most < max_rivals)
      std::ranges::stable_sort(samples, std::greater(),
                               [](const Sample* sample) { return sample->spec.priority; });
    for (const Sample* sample : samples) {
      if (sample->unknown.empty() && rivals_.size() < most) add_rival(copy_of(*sample));
    }
  }
  for (const QueueId queue : queues) {
    if (jobs_ != Fuzzer::Jobs::Samples && !context_.traffic(queue).is_narrowed && rivals_.size() < max_rivals)
      make_up_rivals(queue);
  }
}

std::optional<Lasso> LassoSearch::search(std::size_t mixtures) {
  constexpr Schedule late_requeue{Schedule::Stops::OneByOne, 1};
  const bool tries_late_requeues = mixtures > 0 && !context_.is_instant();
  const std::size_t late_mixtures = mixtures / 2;
  const QueueId own = subject_.job.queue;
  const bool makes_up = jobs_ != Fuzzer::Jobs::Samples;
  const std::vector<std::vector<FlavorResource>> wanted = flavor_resources_wanted_by(table_, subject_);
  // The commonest: jobs of its own queue, with a higher priority, take all of each flavor.
  if (makes_up && !context_.traffic(own).is_narrowed && !wanted.empty()) {
    JobStream stream{&subject_};
    for (const FlavorResource flavor_resource : wanted.front()) {
      const Amount potential_available =
          table_.slots[table_.find_slot(table_.queues[own].quota_node, flavor_resource)].potential_available;
      if (potential_available.is_zero()) continue;
      const std::size_t before = rivals_.size();
      add_rival(make_job(context_, own,
                         {{flavor_resource, std::min(potential_available, Amount::largest_request())}},
                         above(subject_.spec.priority, context_.given())));
      if (rivals_.size() > before) stream.rivals.push_back({&rivals_.back(), {1, 0}});
    }
    if (find_lasso(simulator_, stream)) return shrink_stream(simulator_, std::move(stream));
  }

  gather_rivals();
  std::optional<JobStream> found = find_one_kind({});
  for (; !found && mixtures > 0 && !rivals_.empty(); --mixtures) {
    if (JobStream stream = mixture(); find_lasso(simulator_, stream)) found = std::move(stream);
  }
  // A job that arrives just after another has ended is served before the subject has been requeued.
  if (!found && tries_late_requeues) found = find_one_kind(late_requeue);
  for (std::size_t left = tries_late_requeues ? late_mixtures : 0; !found && left > 0 && !rivals_.empty();
       --left) {
    JobStream stream = mixture();
    stream.schedule = late_requeue;
    if (find_lasso(simulator_, stream)) found = std::move(stream);
  }
  return found.transform([&](const JobStream& stream) { return shrink_stream(simulator_, stream); });
}

std::optional<JobStream> LassoSearch::find_one_kind(Schedule schedule) {
  for (const PreparedJob& prepared : rivals_) {
    const std::size_t fill = std::max<std::size_t>(copies_to_fill(prepared), 1);
    std::vector<JobStream> streams = {
        {&subject_, {{&prepared, {fill, 0}}}},
        {&subject_, {{&prepared, {fill, 0}}}, (fill + 3) / 4},
        {&subject_, {{&prepared, {0, fill}, true}}, fill},
    };
    for (JobStream& stream : streams) {
      stream.schedule = schedule;
      if (find_lasso(simulator_, stream)) return stream;
    }
  }
  return std::nullopt;
}

JobStream LassoSearch::mixture() {
  constexpr std::size_t few = 16;
  JobStream stream{&subject_};
  // In an ambush the subject starts along with others, and is then the first victim of those that come late.
  const bool is_ambush = random_.one_in(2);
  if (is_ambush || random_.one_in(4)) stream.batch = is_ambush ? max_jobs : 1 + random_.below(few);
  for (std::size_t kinds = 1 + random_.below(2) + random_.below(3); kinds > 0; --kinds) {
    const bool is_sibling = is_ambush && stream.rivals.empty() && random_.one_in(2);
    const PreparedJob& prepared = is_sibling ? subject_ : random_.pick(rivals_);
    const std::size_t fill = std::min(copies_to_fill(prepared), few);
    const std::size_t copies =
        random_.one_in(2) ? std::max<std::size_t>(fill, 1) : 1 + random_.below(fill + 1);
    if (is_ambush) {
      const bool are_late = !is_sibling && (kinds == 1 || random_.one_in(3));
      stream.rivals.push_back({&prepared, {0, copies}, are_late});
    } else {
      const bool are_early = !random_.one_in(4);
      stream.rivals.push_back(
          {&prepared, {are_early ? copies : 0, are_early ? random_.below(3) : copies}, random_.one_in(4)});
    }
  }
  return stream;
}

}  // namespace kueuec::verifier
