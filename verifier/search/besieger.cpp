#include "verifier/search/besieger.h"

#include <set>

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_neighbours = 6;
constexpr std::size_t max_rivals = 40;
constexpr std::size_t max_copies = 1000;

std::int32_t above(std::int32_t priority) {
  return static_cast<std::int32_t>(
      std::min<std::int64_t>(std::int64_t{priority} + 100, std::numeric_limits<std::int32_t>::max()));
}

/// For each resource that a job asks for, the cells on which it might get it. The best to tell of comes
/// first.
std::vector<std::vector<Cell>> cells_wanted_by(const Table& table, const Actor& actor) {
  std::vector<std::vector<Cell>> wanted;
  for (std::size_t group = 0; group < actor.demands.size(); ++group) {
    const GroupDemand& demand = actor.demands[group];
    for (const auto& [resource, amount] : demand.amounts) {
      std::vector<Cell> cells;
      for (std::size_t index = 0; index < demand.usable_by.size() && amount.is_positive(); ++index) {
        if (demand.usable_by[index] > 0)
          cells.push_back({table.queues[actor.job.queue].groups[group].flavors[index], resource});
      }
      if (!cells.empty()) wanted.push_back(std::move(cells));
    }
  }
  std::ranges::stable_sort(wanted, std::greater(), [&](const std::vector<Cell>& cells) {
    return std::pair(cells.front().resource != table.pods,
                     interest_in(table.resources[cells.front().resource]));
  });
  return wanted;
}

}  // namespace

std::vector<Job> typical_jobs(Rehearsal& rehearsal, QueueId queue) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  const Tenancy& tenancy = world.tenancy(queue);
  const std::int32_t priority =
      tenancy.highest_priority > 0 && tenancy.lowest_priority <= 0 ? 0 : tenancy.lowest_priority;
  for (const Cell cell : cells_worth_telling(table, queue)) {
    const Amount ceiling = table.slots[table.find_slot(table.queues[queue].holder, cell)].ceiling;
    if (ceiling.is_zero() || ceiling.is_unlimited()) continue;
    Job small = make_job(world, queue,
                         {{cell, std::min(round_unit(table.resources[cell.resource]), ceiling)}}, priority);
    if (!is_admitted_alone(rehearsal, small)) continue;
    Job large = make_job(world, queue, {{cell, ceiling}}, priority);
    // A rule can keep it out.
    if (!is_admitted_alone(rehearsal, large)) return {std::move(small)};
    return {std::move(small), std::move(large)};
  }
  return {};
}

Besieger::Besieger(Rehearsal& rehearsal, Job subject, Hunt::Jobs jobs, std::uint64_t seed)
    : rehearsal_(rehearsal),
      world_(rehearsal.world()),
      table_(world_.table()),
      dice_(seed),
      subject_(world_, std::move(subject)),
      jobs_(jobs) {}

void Besieger::add_rival(Job job) {
  const Actor& actor = rivals_.emplace_back(world_, std::move(job));
  // Past usage never comes round, and only tells apart two LocalQueues.
  const auto has_other_route = [&](const Actor& other) {
    return other.job.queue == actor.job.queue &&
           std::tie(other.spec.namespace_name, other.spec.local_queue) !=
               std::tie(actor.spec.namespace_name, actor.spec.local_queue);
  };
  if (table_.queues[actor.job.queue].orders_by_usage &&
      (has_other_route(subject_) || std::ranges::any_of(rivals_, has_other_route)))
    rivals_.pop_back();
}

void Besieger::make_up_rivals(QueueId queue) {
  if (queue == subject_.job.queue && table_.queues[queue].is_strict()) {
    // One that never fits.
    std::map<Cell, Amount> amounts;
    for (const Table::Group& group : table_.queues[queue].groups) {
      for (const ResourceId resource : group.resources) {
        Amount& amount = amounts[{group.flavors.front(), resource}];
        for (const FlavorId flavor : group.flavors)
          amount = std::max(
              amount,
              table_.slots[table_.find_slot(table_.queues[queue].holder, {flavor, resource})].ceiling);
        amount = resource == table_.pods
                     ? Amount(1)
                     : std::min(amount + round_unit(table_.resources[resource]), Amount::largest_request());
      }
    }
    add_rival(make_job(world_, queue, amounts, subject_.spec.priority));
  }
  for (const std::vector<Cell>& cells : cells_wanted_by(table_, subject_)) {
    for (const Cell cell : cells) {
      if (!world_.can_hold(queue, cell)) continue;
      const Table::Slot& slot = table_.slots[table_.find_slot(table_.queues[queue].holder, cell)];
      const Amount unit = round_unit(table_.resources[cell.resource]);
      const Amount ceiling = std::min(slot.ceiling, Amount::largest_request());
      std::set<Amount> sizes = {std::min(unit, ceiling), std::min(slot.total, ceiling), ceiling};

      for (const Amount size : sizes) {
        if (size.is_positive())
          add_rival(make_job(world_, queue, {{cell, size}}, above(subject_.spec.priority)));
      }
    }
  }
}

std::size_t Besieger::copies_to_fill(const Actor& actor) const {
  const Table::Queue& queue = table_.queues[actor.job.queue];
  Int128 fewest = max_copies;
  for (std::size_t group = 0; group < actor.demands.size(); ++group) {
    const GroupDemand& demand = actor.demands[group];
    Int128 in_group = 0;
    for (std::size_t index = 0; index < demand.usable_by.size(); ++index) {
      Int128 on_flavor = demand.usable_by[index] > 0 ? max_copies : 0;
      for (const auto& [resource, amount] : demand.amounts) {
        const Amount ceiling =
            table_.slots[table_.find_slot(queue.holder, {queue.groups[group].flavors[index], resource})]
                .ceiling;
        if (amount.is_positive()) on_flavor = std::min(on_flavor, ceiling.units() / amount.units());
      }
      in_group += on_flavor;
    }
    if (demand.pod_sets > 0) fewest = std::min(fewest, in_group);
  }
  return static_cast<std::size_t>(fewest);
}

std::optional<Lasso> Besieger::search(std::size_t mixtures) {
  const QueueId own = subject_.job.queue;
  const bool makes_up = jobs_ != Hunt::Jobs::Samples;
  const std::vector<std::vector<Cell>> wanted = cells_wanted_by(table_, subject_);
  // The commonest: jobs of its own queue, with a higher priority, take all of each flavor.
  if (makes_up && !world_.tenancy(own).is_narrowed && !wanted.empty()) {
    Siege siege{&subject_};
    for (const Cell cell : wanted.front()) {
      const Amount ceiling = table_.slots[table_.find_slot(table_.queues[own].holder, cell)].ceiling;
      if (ceiling.is_zero()) continue;
      const std::size_t before = rivals_.size();
      add_rival(make_job(world_, own, {{cell, std::min(ceiling, Amount::largest_request())}},
                         above(subject_.spec.priority)));
      if (rivals_.size() > before) siege.rivals.push_back({&rivals_.back(), {1, 0}});
    }
    if (lay_siege(rehearsal_, siege)) return shrink_siege(rehearsal_, std::move(siege));
  }

  std::vector<QueueId> queues = neighbours_of(world_, own);
  queues.resize(std::min(queues.size(), max_neighbours));
  queues.insert(queues.begin(), own);
  for (const QueueId queue : queues) {
    for (const Sample* sample : world_.tenancy(queue).samples) {
      if (sample->unknown.empty() && rivals_.size() < max_rivals) add_rival(copy_of(*sample));
    }
  }
  for (const QueueId queue : queues) {
    if (makes_up && !world_.tenancy(queue).is_narrowed && rivals_.size() < max_rivals) make_up_rivals(queue);
  }
  std::optional<Siege> found = find_one_kind();
  for (; !found && mixtures > 0 && !rivals_.empty(); --mixtures) {
    if (Siege siege = mixture(); lay_siege(rehearsal_, siege)) found = std::move(siege);
  }
  return found.transform([&](const Siege& siege) { return shrink_siege(rehearsal_, siege); });
}

std::optional<Siege> Besieger::find_one_kind() {
  for (const Actor& actor : rivals_) {
    const std::size_t fill = std::max<std::size_t>(copies_to_fill(actor), 1);
    const std::vector<Siege> sieges = {
        {&subject_, {{&actor, {fill, 0}}}},
        {&subject_, {{&actor, {fill, 0}}}, (fill + 3) / 4},
        {&subject_, {{&actor, {0, fill}, true}}, fill},
    };
    for (const Siege& siege : sieges) {
      if (lay_siege(rehearsal_, siege)) return siege;
    }
  }
  return std::nullopt;
}

Siege Besieger::mixture() {
  constexpr std::size_t few = 16;
  Siege siege{&subject_};
  // In an ambush the subject starts along with others, and is then the first victim of those that come late.
  const bool is_ambush = dice_.one_in(2);
  if (is_ambush || dice_.one_in(4)) siege.batch = is_ambush ? max_jobs : 1 + dice_.below(few);
  for (std::size_t kinds = 1 + dice_.below(2) + dice_.below(3); kinds > 0; --kinds) {
    const bool is_sibling = is_ambush && siege.rivals.empty() && dice_.one_in(2);
    const Actor& actor = is_sibling ? subject_ : dice_.pick(rivals_);
    const std::size_t fill = std::min(copies_to_fill(actor), few);
    const std::size_t copies = dice_.one_in(2) ? std::max<std::size_t>(fill, 1) : 1 + dice_.below(fill + 1);
    if (is_ambush) {
      const bool are_late = !is_sibling && (kinds == 1 || dice_.one_in(3));
      siege.rivals.push_back({&actor, {0, copies}, are_late});
    } else {
      const bool are_early = !dice_.one_in(4);
      siege.rivals.push_back(
          {&actor, {are_early ? copies : 0, are_early ? dice_.below(3) : copies}, dice_.one_in(4)});
    }
  }
  return siege;
}

}  // namespace kueuec::verifier
