// Table::finish: a table may come from a file, so nothing in it is trusted until it has been checked here.

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/table/table.h"

namespace kueuec {
namespace {

class Checker {
 public:
  explicit Checker(const Table& table) : table_(table) {}

  /// The first flaw, or nothing.
  std::string run() && {
    require_sorted(table_.resources, std::identity());
    require_sorted(table_.flavors, &Table::Flavor::name);
    require_sorted(table_.routes,
                   [](const Table::Route& route) { return std::tie(route.namespace_name, route.name); });
    for (const Table::Topology& topology : table_.topologies)
      require(!topology.levels.empty(), "a topology has no levels");
    for (const Table::Flavor& flavor : table_.flavors) {
      require(!is_set(flavor.topology) || table_.topologies.contains(flavor.topology),
              "a flavor has an unknown topology");
    }
    for (const Decision& decision : table_.decisions)
      require(decision.is_well_formed(), "a decision is malformed");
    require(table_.fair_strategies.size() <= 2, "there are too many fair-sharing strategies");
    require(!table_.usage_accounting || table_.usage_accounting->sampling_interval.nanos > 0,
            "the sampling interval is not positive");
    for (const HolderId holder : table_.holders.ids()) check_holder(holder);
    for (const Table::Queue& queue : table_.queues) {
      if (require(table_.holders.contains(queue.holder), "a queue has no quota holder")) check_queue(queue);
    }
    if (flaw_.empty())
      require_sorted(table_.queues,
                     [&](const Table::Queue& queue) { return std::tie(table_.holders[queue.holder].name); });
    return std::move(flaw_);
  }

 private:
  bool require(bool condition, std::string_view flaw) {
    if (!condition && flaw_.empty()) flaw_ = flaw;
    return condition;
  }

  void require_sorted(const auto& items, auto key_of) {
    require(std::ranges::adjacent_find(items, std::greater_equal(), key_of) == items.end(),
            "names are repeated or out of order");
  }

  void check_amount(const std::optional<Spanned<Amount>>& amount) {
    require(!amount || amount->value.is_unlimited() ||
                (amount->value >= Amount() && amount->value <= Amount::largest_request()),
            "a quota is out of range");
  }

  void check_holder(HolderId id) {
    const Table::Holder& holder = table_.holders[id];
    require(!is_set(holder.parent) || holder.parent < id, "a cohort comes after its member");
    require(!holder.weight.is_negative(), "a weight is negative");
    parents_.insert(holder.parent);
    require_sorted(holder.quotas, &Table::Quota::cell);
    for (const Table::Quota& quota : holder.quotas) {
      require(table_.flavors.contains(quota.cell.flavor) && table_.resources.contains(quota.cell.resource),
              "a quota has an unknown flavor or resource");
      check_amount(quota.nominal);
      check_amount(quota.borrowing_limit);
      check_amount(quota.lending_limit);
    }
  }

  void check_askable(DecisionId decision, Verb verb) {
    if (!require(table_.decisions.contains(decision), "a queue has an unknown rule")) return;
    for (const Trait& trait : table_.decisions[decision].traits)
      require(why_not_askable(verb, trait.party, trait.attribute).empty(), "a rule asks what it cannot");
  }

  void check_queue(const Table::Queue& queue) {
    require(!parents_.contains(queue.holder), "a queue has members");
    std::set<Cell> cells;
    std::set<ResourceId> resources;
    for (const Table::Group& group : queue.groups) {
      require(!group.flavors.empty() && !group.resources.empty(), "a resource group is empty");
      for (const ResourceId resource : group.resources) {
        require(resources.insert(resource).second, "a resource is in two groups");
        for (const FlavorId flavor : group.flavors)
          require(cells.insert({flavor, resource}).second, "a flavor is repeated");
      }
    }
    require(std::ranges::equal(cells, table_.holders[queue.holder].quotas, {}, {}, &Table::Quota::cell),
            "a queue's groups do not match its quota");
    for (const Table::Right& right : queue.rights) {
      require(table_.decisions.contains(right.decision) &&
                  std::ranges::all_of(table_.decisions[right.decision].rows,
                                      [&](std::uint32_t rule) { return rule <= right.rules.size(); }),
              "a queue has an unknown rule");
      check_askable(right.decision, Verb::Protect);
    }
    for (const Table::Rule& rule : queue.rules) {
      check_askable(rule.decision, rule.verb);
      const std::set<FlavorId> flavors(std::from_range, rule.flavors);
      require(flavors.size() == rule.flavors.size(), "a rule repeats a flavor");
      for (const FlavorId flavor : flavors)
        require(table_.flavors.contains(flavor), "a rule has an unknown flavor");
    }
    for (const Table::Check& check : queue.checks) {
      for (const FlavorId flavor : check.flavors)
        require(table_.flavors.contains(flavor), "a check has an unknown flavor");
    }
  }

  const Table& table_;
  std::set<HolderId> parents_;
  std::string flaw_;
};

void derive_queues(Table& table) {
  table.pods = table.find_resource(pods_resource);
  for (const QueueId id : table.queues.ids()) {
    Table::Queue& queue = table.queues[id];
    table.holders[queue.holder].queue = id;
    queue.covers_pods = queue.group_of(table.pods) != nullptr;
    const auto has_topology = [&](const Table::Quota& quota) {
      return is_set(table.flavors[quota.cell.flavor].topology);
    };
    queue.some_flavor_has_topology = std::ranges::any_of(table.holder_of(id).quotas, has_topology);
    queue.every_flavor_has_topology =
        queue.some_flavor_has_topology && std::ranges::all_of(table.holder_of(id).quotas, has_topology);
  }
  for (Table::Route& route : table.routes) route.queue = table.find_queue(route.queue_name.value);
}

void derive_tree(Table& table) {
  for (const HolderId id : table.holders.ids()) {
    Table::Holder& holder = table.holders[id];
    holder.root = id;
    if (!is_set(holder.parent)) continue;
    Table::Holder& parent = table.holders[holder.parent];
    parent.children.push_back(id);
    holder.root = parent.root;
    holder.depth = parent.depth + 1;
  }
  for (const Table::Holder& holder : std::views::reverse(table.holders)) {
    if (!is_set(holder.parent) || (is_set(holder.queue) && !table.queues[holder.queue].is_active())) continue;
    std::uint32_t& height = table.holders[holder.parent].height;
    height = std::max(height, holder.height + 1);
  }
}

void note_traits(const Decision& decision, Verb verb, Table::Ways& ways) {
  using enum Attribute;
  for (const Trait& trait : decision.traits) {
    ways.attributes.set(std::to_underlying(trait.attribute));
    const bool follows_size = trait.attribute == Request || trait.attribute == Pods ||
                              trait.attribute == Admissible || trait.attribute == Borrowing;
    ways.tells_alike_apart |=
        (verb == Verb::Protect || verb == Verb::Flavors) && trait.party == Party::Workload && !follows_size;
    if (trait.attribute == Evictions) ways.most_evictions = std::max(ways.most_evictions, trait.least);
    if (!trait.is_timed()) continue;
    std::vector<std::int64_t>& marks = trait.attribute == Running ? ways.run_times : ways.ages;
    const auto place = std::ranges::lower_bound(marks, trait.least);
    if (place == marks.end() || *place != trait.least) marks.insert(place, trait.least);
  }
}

void derive_ways(Table& table) {
  for (const Table::Queue& queue : table.queues) {
    Table::Ways& ways = table.holders[table.holders[queue.holder].root].ways;
    for (const Table::Right& right : queue.rights)
      note_traits(table.decisions[right.decision], Verb::Protect, ways);
    for (const Table::Rule& rule : queue.rules) {
      ways.verbs.set(std::to_underlying(rule.verb));
      const Decision& decision = table.decisions[rule.decision];
      note_traits(decision, rule.verb, ways);
      ways.tells_alike_apart |=
          std::ranges::contains(decision.axes, Input::QueueTimeGap, &Decision::Axis::input);
    }
  }
}

/// Children first, since a cohort's total is what they lend it.
void derive_totals(Table& table) {
  for (std::size_t index = table.holders.size(); index-- > 0;) {
    const auto id = static_cast<HolderId>(index);
    Table::Holder& holder = table.holders[id];
    std::map<Cell, Amount> totals;
    for (const Table::Quota& quota : holder.quotas) totals[quota.cell] = quota.nominal.value;
    for (const HolderId child : holder.children) {
      for (const SlotId slot : table.holders[child].slots) {
        totals[table.slots[slot].cell] += table.slots[slot].total - table.slots[slot].kept;
      }
    }
    for (const auto& [cell, total] : totals) {
      Table::Slot slot{.holder = id, .cell = cell, .total = total};
      const Table::Quota* quota = table.find_quota(id, cell);
      if (quota && quota->lending_limit)
        slot.kept = (total - quota->lending_limit->value).or_zero_if_negative();
      if (quota && quota->borrowing_limit)
        slot.draw_limit = total - slot.kept + quota->borrowing_limit->value;
      holder.slots.push_back(table.slots.add(slot));
    }
  }
}

/// Parents first, since a ceiling depends on the one above.
void derive_ceilings(Table& table) {
  for (Table::Slot& slot : std::views::reverse(table.slots)) {
    const HolderId parent = table.holders[slot.holder].parent;
    slot.ceiling = slot.total;
    if (!is_set(parent)) continue;
    slot.parent = table.find_slot(parent, slot.cell);
    slot.ceiling = slot.kept + std::min(table.slots[slot.parent].ceiling, slot.draw_limit);
  }
}

}  // namespace

std::expected<void, std::string> Table::finish() {
  if (std::string flaw = Checker(*this).run(); !flaw.empty()) return std::unexpected(std::move(flaw));
  for (Decision& decision : decisions) decision.derive();
  derive_queues(*this);
  derive_tree(*this);
  if (std::ranges::any_of(holders, [](const Holder& holder) { return holder.depth > max_cohort_depth; })) {
    return std::unexpected(fmt::format("cohorts nest more than {} deep", max_cohort_depth));
  }
  derive_ways(*this);
  derive_totals(*this);
  derive_ceilings(*this);
  return {};
}

}  // namespace kueuec
