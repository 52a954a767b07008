// The levers that set a quota or a limit.

#include "verifier/fixes/levers.h"
#include "verifier/world/jobs.h"

namespace kueuec::fixes {
namespace {

using verifier::round_unit;
using verifier::Sample;

Change set_quota(const Scene& scene, HolderId holder, Cell cell, QuotaField field, Amount amount) {
  const Table& table = scene.table();
  return {scene.target(holder),
          SetQuota{table.flavors[cell.flavor].name, table.resources[cell.resource], field, amount}};
}

/// Only a holder that has an object of its own, in the input proper, can be changed.
bool can_change(const Scene& scene, HolderId holder) {
  const Metadata* meta = find_metadata(scene.target(holder), scene.world().given());
  return meta != nullptr && !meta->is_context;
}

/// A limit for each cell, from how much `room` there is now down to 0.
Dials limits(const Scene& scene, const Holders& holders, QuotaField field,
             Amount (*room)(const Table::Slot&)) {
  const Table& table = scene.table();
  Dials dials;
  for (const HolderId holder : holders) {
    if (!is_set(table.holders[holder].parent) || !can_change(scene, holder)) continue;
    for (const SlotId id : table.holders[holder].slots) {
      const Table::Slot& slot = table.slots[id];
      if (!scene.concerns(slot.cell) || !room(slot).is_positive()) continue;
      dials.emplace_back(round_unit(table.resources[slot.cell.resource]))
          .add(set_quota(scene, holder, slot.cell, field, {}), room(slot));
    }
  }
  return dials;
}

struct Holding {
  HolderId holder;
  const Table::Quota* quota;
};

void lower(const Scene& scene, Holding holding, Amount amount, Dial& dial) {
  const auto& limit = holding.quota->lending_limit;
  const bool is_queue = is_set(scene.table().holders[holding.holder].queue);
  dial.add(set_quota(scene, holding.holder, holding.quota->cell, QuotaField::Nominal, amount),
           holding.quota->nominal.value, limit && is_queue ? std::optional(limit->value) : std::nullopt);
}

Dials shrink(const Scene& scene, const Holders& holders, bool only_largest) {
  const Table& table = scene.table();
  const auto least = [&](Holding holding) {
    return is_set(table.holders[holding.holder].queue)
               ? round_unit(table.resources[holding.quota->cell.resource])
               : Amount();
  };
  const auto nominal = [](Holding holding) { return holding.quota->nominal.value; };
  std::map<ResourceId, std::vector<Holding>> by_resource;
  for (const HolderId holder : holders) {
    for (const Table::Quota& quota : table.holders[holder].quotas) {
      const Holding holding{holder, &quota};
      if (scene.concerns(quota.cell) && nominal(holding) > least(holding) && can_change(scene, holder))
        by_resource[quota.cell.resource].push_back(holding);
    }
  }
  Dials dials;
  for (auto& [resource, holdings] : by_resource) {
    // The largest come down together, and no further than to the next.
    const Amount most = nominal(std::ranges::max(holdings, {}, nominal));
    Amount next;
    const auto is_spared = [&](Holding holding) { return only_largest && nominal(holding) < most; };
    for (const Holding holding : holdings) {
      if (is_spared(holding)) next = std::max(next, nominal(holding));
    }
    std::erase_if(holdings, is_spared);
    Dial& dial = dials.emplace_back(round_unit(table.resources[resource]));
    for (const Holding holding : holdings) lower(scene, holding, std::max(least(holding), next), dial);
  }
  return dials;
}

/// What a queue's samples need of it, by the names of flavor and resource: some may be new to the table.
struct Needs {
  std::map<std::pair<std::string, std::string>, Amount> amounts;
  std::vector<Change> tolerations;
};

/// Adds what a sample needs to use one flavor. Returns how many obstacles that flavor puts in its way, or
/// nothing if the sample's own selector rules it out.
std::optional<std::size_t> add_needs(const Table& table, const Sample& sample, const Table::Group& group,
                                     FlavorId id, Needs& needs) {
  const Table::Flavor& flavor = table.flavors[id];
  const Table::Queue& queue = table.queues[sample.queue];
  Amounts asked;
  std::vector<Toleration> tolerations = flavor.tolerations;
  for (const PodSetSpec& pods : sample.spec.pod_sets) {
    Amounts each;
    for (const auto& [resource, amount] : verifier::per_pod_demand(table, group, pods))
      each[table.resources[resource]] = amount;
    // What no group covers goes to the first.
    for (const auto& [resource, amount] : pods.requests) {
      if (&group == &queue.groups.front() && !table.ignore_undeclared && amount.is_positive() &&
          !queue.group_of(table.find_resource(resource)))
        each[resource] = amount;
    }
    if (each.empty()) continue;
    if (!pods.nodes.selects_flavor(flavor.labels)) return std::nullopt;
    for (const auto& [resource, amount] : each) asked[resource] += amount.times(pods.count);
    while (const Taint* taint = find_untolerated(flavor.taints, pods.nodes.tolerations, tolerations)) {
      tolerations.push_back(Toleration::of(*taint));
      needs.tolerations.push_back({{Target::Kind::Flavor, flavor.name}, tolerations.back()});
    }
  }
  std::size_t obstacles = tolerations.size() - flavor.tolerations.size();
  for (const auto& [resource, amount] : asked) {
    const Int128 unit = round_unit(resource).units();
    const Amount rounded((amount.units() + unit - 1) / unit * unit);
    if (rounded >= Amount::largest_request()) return std::nullopt;
    const Table::Quota* quota = table.find_quota(queue.holder, {id, table.find_resource(resource)});
    if (amount <= (quota ? quota->nominal.value : Amount())) continue;
    ++obstacles;
    Amount& need = needs.amounts[{flavor.name, resource}];
    need = std::max(need, rounded);
  }
  return obstacles;
}

Needs needs_of(const Scene& scene, QueueId queue) {
  const Table& table = scene.table();
  Needs needs;
  for (const Sample* sample : scene.samples_of(queue)) {
    for (const Table::Group& group : table.queues[queue].groups) {
      const auto obstacles_on = [&](FlavorId flavor) {
        Needs ignored;
        return add_needs(table, *sample, group, flavor, ignored)
            .value_or(std::numeric_limits<std::size_t>::max());
      };
      add_needs(table, *sample, group, std::ranges::min(group.flavors, {}, obstacles_on), needs);
    }
  }
  return needs;
}

/// Meets a need for more of one cell than a queue's nominal quota. `quota` is null if it lacks the cell.
using Provide = std::function<void(HolderId, SetQuota need, const Table::Quota* quota, Dial&)>;

Dials make_room(const Scene& scene, const Holders& holders, const Provide& provide) {
  const Table& table = scene.table();
  Dials dials;
  for (const HolderId holder : holders) {
    if (!is_set(table.holders[holder].queue)) continue;
    const Needs needs = needs_of(scene, table.holders[holder].queue);
    for (const Change& toleration : needs.tolerations) dials.emplace_back(toleration);
    for (const auto& [names, amount] : needs.amounts) {
      const auto& [flavor, resource] = names;
      Dial dial(round_unit(resource));
      provide(holder, {flavor, resource, QuotaField::Nominal, amount},
              table.find_quota(holder, {table.find_flavor(flavor), table.find_resource(resource)}), dial);
      if (!dial.is_empty()) dials.push_back(std::move(dial));
    }
  }
  return dials;
}

}  // namespace

Dials lend_less(const Scene& scene, const Holders& holders) {
  return limits(scene, holders, QuotaField::LendingLimit,
                [](const Table::Slot& slot) { return slot.total - slot.kept; });
}

Dials borrow_less(const Scene& scene, const Holders& holders) {
  return limits(scene, holders, QuotaField::BorrowingLimit,
                [](const Table::Slot& slot) { return slot.ceiling - slot.total; });
}

Dials borrow_less_if_preempting(const Scene& scene, const Holders& holders) {
  Holders preemptors = holders;
  std::erase_if(preemptors, [&](HolderId holder) {
    const QueueId queue = scene.table().holders[holder].queue;
    return !is_set(queue) || (!scene.table().decision(queue, PreemptionScope::Own).allows_anything() &&
                              !scene.table().decision(queue, PreemptionScope::Borrowers).allows_anything());
  });
  return borrow_less(scene, preemptors);
}

Dials shrink_largest(const Scene& scene, const Holders& holders) { return shrink(scene, holders, true); }
Dials shrink_in_proportion(const Scene& scene, const Holders& holders) {
  return shrink(scene, holders, false);
}

Dials borrow_enough(const Scene& scene, const Holders& holders) {
  return make_room(scene, holders,
                   [&](HolderId holder, SetQuota need, const Table::Quota* quota, Dial& dial) {
                     if (!quota || !quota->borrowing_limit) return;
                     need.field = QuotaField::BorrowingLimit;
                     need.amount -= quota->nominal.value;
                     if (need.amount > quota->borrowing_limit->value)
                       dial.add({scene.target(holder), std::move(need)}, quota->borrowing_limit->value);
                   });
}

Dials own_enough(const Scene& scene, const Holders& holders) {
  return make_room(
      scene, holders, [&](HolderId holder, SetQuota need, const Table::Quota* quota, Dial& dial) {
        dial.add({scene.target(holder), std::move(need)}, quota ? quota->nominal.value : Amount());
      });
}

Dials take_enough(const Scene& scene, const Holders& holders) {
  const Table& table = scene.table();
  // Each gives at most once, so that no two dials set one number.
  std::map<std::pair<HolderId, Cell>, std::multimap<Amount, Holding>> givers;
  for (const Whom whom : {Whom::Cohorts, Whom::Everyone}) {
    for (const HolderId holder : scene[whom]) {
      if (holders.contains(holder) || !can_change(scene, holder)) continue;
      for (const Table::Quota& quota : table.holders[holder].quotas) {
        if (!quota.nominal.value.is_unlimited())
          givers[{table.holders[holder].root, quota.cell}].emplace(quota.nominal.value,
                                                                   Holding{holder, &quota});
      }
    }
  }
  return make_room(scene, holders,
                   [&](HolderId holder, SetQuota need, const Table::Quota* quota, Dial& dial) {
                     if (!quota) return;
                     auto& others = givers[{table.holders[holder].root, quota->cell}];
                     const Amount missing = need.amount - quota->nominal.value;
                     if (others.empty() || others.rbegin()->first <= missing) return;
                     const auto giver = others.extract(std::prev(others.end()));
                     dial.add({scene.target(holder), std::move(need)}, quota->nominal.value);
                     lower(scene, giver.mapped(), giver.key() - missing, dial);
                   });
}

}  // namespace kueuec::fixes
