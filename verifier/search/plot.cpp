#include "verifier/search/plot.h"

#include <set>

#include <fmt/format.h>

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_scenes = 10;
constexpr std::size_t max_copies = 64;

Job make(const World& world, const Recipe& recipe) {
  if (recipe.sample) return copy_of(*recipe.sample);
  Job job;
  for (const Recipe::Pods& pods : recipe.pod_sets) {
    Job part = make_job(world, recipe.queue, pods.amounts, recipe.priority);
    PodSet& pod_set = part.made_up.pod_sets.front();
    if (!pods.is_tied) untie(pod_set);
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
      std::min(slot.total.is_positive() ? slot.total : slot.ceiling, Amount::largest_request()).units();
  Int128 unit = round_unit(table.resources[slot.cell.resource]).units();
  while (unit > 1 && scale > 0 && scale < 2 * unit) unit /= unit % 10 == 0 ? 10 : 2;
  return Amount(std::max<Int128>(scale / 4 / unit, 1) * unit);
}

Role::Role(const World& world, Recipe made_from)
    : recipe(std::move(made_from)), actor(world, make(world, recipe)) {}

Playwright::Playwright(const World& world, std::span<const QueueId> queues, Dice& dice)
    : world_(world), table_(world.table()), queues_(queues), dice_(dice) {
  std::set<std::int64_t> priorities = {0, 100, 200, 300};
  for (const QueueId queue : queues) {
    const Tenancy& tenancy = world.tenancy(queue);
    for (const Sample* sample : tenancy.samples) {
      if (!sample->is_let_in) continue;
      for (const std::int64_t step : {-100, 0, 100}) priorities.insert(sample->spec.priority + step);
      samples_.push_back(sample);
      sample_roles_[sample] = std::make_shared<Role>(world, Recipe{queue, sample});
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

bool Playwright::may_have_two_pod_sets(QueueId queue) const {
  return cast_ == Cast::TwoPodSets && world_.tenancy(queue).largest.empty();
}

/// Most often it fills, or just overflows, what some of the other jobs leave of a quota.
Amount Playwright::amount_for(QueueId queue, Cell cell, const Plot& plot) {
  const Table::Slot& slot = table_.slots[table_.find_slot(table_.queues[queue].holder, cell)];
  const Amount grain = grain_of(table_, slot);
  const Amount ceiling = std::min(slot.ceiling, Amount::largest_request());
  const Amount nominal = std::min(slot.total, ceiling);
  const auto part_of = [&](Amount whole) {
    const auto grains = static_cast<std::size_t>(std::max<Int128>(whole.units() / grain.units(), 1));
    return Amount(grain.units() * static_cast<Int128>(1 + dice_.below(grains)));
  };
  const auto rest_of = [&](Amount whole, bool of_everyone) {
    for (const Scene& scene : plot) {
      if (!scene.arrives || (!of_everyone && scene.arrives->recipe.queue != queue) || dice_.one_in(2))
        continue;
      for (const GroupDemand& demand : scene.arrives->actor.demands) {
        if (const auto asked = demand.amounts.find(cell.resource); asked != demand.amounts.end())
          whole -= asked->second;
      }
    }
    return dice_.one_in(3) ? whole + grain : whole;
  };
  Amount amount;
  switch (dice_.below(8)) {
    case 0: amount = grain; break;
    case 1:
    case 2: amount = part_of(nominal); break;
    case 3: amount = part_of(ceiling); break;
    case 4:
    case 5: amount = rest_of(nominal, false); break;
    case 6: amount = rest_of(ceiling, true); break;
    default: amount = nominal + part_of(ceiling - nominal);
  }
  return amount.is_positive() ? std::min(amount, std::max(ceiling, grain))
                              : part_of(nominal.is_zero() ? ceiling : nominal);
}

/// Usually one that another job asks for, since jobs that do not meet do nothing to each other.
Cell Playwright::cell_for(QueueId queue, const Plot& plot) {
  const Table::Holder& holder = table_.holder_of(queue);
  for (int tries = plot.empty() || dice_.one_in(4) ? 0 : 3; tries > 0; --tries) {
    const Scene& scene = dice_.pick(plot);
    if (!scene.arrives || scene.arrives->recipe.sample) continue;
    const std::map<Cell, Amount>& amounts = dice_.pick(scene.arrives->recipe.pod_sets).amounts;
    const Cell cell =
        std::next(amounts.begin(), static_cast<std::ptrdiff_t>(dice_.below(amounts.size())))->first;
    if (is_set(table_.find_slot(table_.queues[queue].holder, cell))) return cell;
  }
  return dice_.pick(holder.quotas).cell;
}

/// Has two queues change parts, if each has the other's cells.
void Playwright::recast(Plot& plot, QueueId a, QueueId b) {
  for (Scene& scene : plot) {
    if (!scene.arrives || scene.arrives->recipe.sample) continue;
    Recipe recipe = scene.arrives->recipe;
    if (recipe.queue != a && recipe.queue != b) continue;
    const QueueId before = std::exchange(recipe.queue, recipe.queue == a ? b : a);
    bool can_play_it = !world_.tenancy(recipe.queue).is_narrowed &&
                       (recipe.pod_sets.size() == 1 || may_have_two_pod_sets(recipe.queue));
    for (Recipe::Pods& pods : recipe.pod_sets) {
      for (auto& [cell, amount] : pods.amounts) {
        const Table::Quota* quota = table_.find_quota(table_.queues[recipe.queue].holder, cell);
        can_play_it &= quota != nullptr &&
                       table_.queues[recipe.queue].groups.size() == table_.queues[before].groups.size();
        // What filled one quota fills the other.
        const Amount filled = table_.find_quota(table_.queues[before].holder, cell)->nominal.value;
        if (quota && amount >= filled && filled.is_positive())
          amount = std::min(amount - filled + quota->nominal.value, Amount::largest_request());
      }
    }
    if (can_play_it) scene.arrives = std::make_shared<Role>(world_, std::move(recipe));
  }
}

/// On the flavor that the pods already have in that group, if any.
void Playwright::ask_for(Cell cell, QueueId queue, Recipe::Pods& pods, const Plot& plot) {
  const Table::Group* group = table_.queues[queue].group_of(cell.resource);
  for (const auto& [other, amount] : pods.amounts) {
    if (std::ranges::contains(group->resources, other.resource)) cell.flavor = other.flavor;
  }
  const bool asks_for_zero =
      cast_ >= Cast::Zeros && !pods.amounts.empty() && cell.resource != table_.pods && dice_.one_in(4);
  pods.amounts[cell] = asks_for_zero ? Amount() : amount_for(queue, cell, plot);
}

Recipe::Pods Playwright::new_pods(QueueId queue, const Plot& plot) {
  Recipe::Pods pods{.is_tied = !dice_.one_in(3)};
  ask_for(cell_for(queue, plot), queue, pods, plot);
  while (dice_.one_in(3)) ask_for(cell_for(queue, plot), queue, pods, plot);
  return pods;
}

Recipe Playwright::new_recipe(QueueId queue, const Plot& plot) {
  return {.queue = queue, .priority = dice_.pick(priorities_), .pod_sets = {new_pods(queue, plot)}};
}

Scene Playwright::new_arrival(const Plot& plot) {
  Scene scene{.settles = !dice_.one_in(3)};
  const QueueId queue = dice_.pick(queues_);
  const Tenancy& tenancy = world_.tenancy(queue);
  const bool is_made_up =
      cast_ != Cast::Samples && !tenancy.is_narrowed && !table_.holder_of(queue).quotas.empty();
  if (is_made_up || samples_.empty()) {
    if (is_made_up) scene.arrives = std::make_shared<Role>(world_, new_recipe(queue, plot));
    return scene;
  }
  const auto own =
      tenancy.samples.empty() ? sample_roles_.end() : sample_roles_.find(dice_.pick(tenancy.samples));
  scene.arrives = own == sample_roles_.end() ? sample_roles_.at(dice_.pick(samples_)) : own->second;
  while (scene.number < max_copies && dice_.one_in(3)) scene.number += 1 + dice_.below(scene.number);
  return scene;
}

void Playwright::change(Recipe& recipe, const Plot& plot) {
  Recipe::Pods& pods = dice_.pick(recipe.pod_sets);
  const auto some =
      std::next(pods.amounts.begin(), static_cast<std::ptrdiff_t>(dice_.below(pods.amounts.size())));
  switch (dice_.below(12)) {
    case 0:
    case 1: recipe.priority = dice_.pick(priorities_); break;
    case 2:
    case 3: ask_for(cell_for(recipe.queue, plot), recipe.queue, pods, plot); break;
    case 4:
      if (pods.amounts.size() > 1) pods.amounts.erase(some);
      break;
    case 5: pods.is_tied = !pods.is_tied; break;
    case 6: pods = new_pods(recipe.queue, plot); break;
    case 7:
      if (recipe.pod_sets.size() > 1) {
        recipe.pod_sets.pop_back();
      } else if (may_have_two_pod_sets(recipe.queue)) {
        recipe.pod_sets.push_back(new_pods(recipe.queue, plot));
      }
      break;
    default: some->second = amount_for(recipe.queue, some->first, plot);
  }
}

void Playwright::change(Plot& plot) {
  const auto anywhere = [&] {
    return plot.begin() + static_cast<std::ptrdiff_t>(dice_.below(plot.size() + 1));
  };
  const auto chosen = plot.begin() + static_cast<std::ptrdiff_t>(dice_.below(plot.size()));
  Scene scene = *chosen;
  switch (dice_.below(plot.size() < max_scenes ? 16 : 11)) {
    case 0:
      if (plot.size() > 1) plot.erase(chosen);
      break;
    case 1:
    case 2:
      plot.erase(chosen);
      plot.insert(anywhere(), std::move(scene));
      break;
    case 3: chosen->settles = !chosen->settles; break;
    case 11: plot.insert(anywhere(), {nullptr, dice_.below(max_scenes), dice_.one_in(2)}); break;
    case 12: plot.insert(anywhere(), scene); break;
    case 13:
    case 14:
    case 15: {
      const Scene added = new_arrival(plot);
      plot.insert(dice_.one_in(3) ? plot.end() : anywhere(), added);
      break;
    }
    default:
      if (!scene.arrives) {
        chosen->number = dice_.below(max_scenes);
      } else if (scene.arrives->recipe.sample) {
        *chosen = dice_.one_in(2) ? new_arrival(plot)
                                  : Scene{scene.arrives, 1 + dice_.below(scene.number + 1), scene.settles};
      } else {
        Recipe recipe = scene.arrives->recipe;
        chosen->arrives = nullptr;
        change(recipe, plot);
        chosen->arrives = std::make_shared<Role>(world_, std::move(recipe));
      }
  }
}

Plot Playwright::invent(Cast cast) {
  cast_ = cast;
  Plot plot;
  for (std::size_t count = 3 + dice_.below(4); count > 0; --count) plot.push_back(new_arrival(plot));
  return plot;
}

Plot Playwright::vary(Plot plot, Cast cast) {
  cast_ = cast;
  if (cast != Cast::Samples && dice_.one_in(16)) {
    const QueueId one = dice_.pick(queues_);
    recast(plot, one, dice_.pick(queues_));
    return plot;
  }
  change(plot);
  while (dice_.one_in(2)) change(plot);
  return plot;
}

}  // namespace kueuec::verifier
