#include "runtime/engine/shares.h"

#include <algorithm>
#include <map>

namespace kueuec::engine {
namespace {

double to_double(Amount amount) {
  return static_cast<double>(static_cast<std::int64_t>(std::min(amount, Amount::largest_request()).units()));
}

/// What a cohort could use of each resource, over every flavor in its tree.
std::map<ResourceId, Amount> lendable_by(HolderId cohort, const Table& table) {
  std::map<ResourceId, Amount> lendable;
  for (const SlotId at_root : table.holders[table.holders[cohort].root].slots) {
    const Cell cell = table.slots[at_root].cell;
    // Where nothing below declares a cell, there is no limit between the cohort and what is above it.
    HolderId holder = cohort;
    while (!is_set(table.find_slot(holder, cell))) holder = table.holders[holder].parent;
    lendable[cell.resource] += table.slots[table.find_slot(holder, cell)].ceiling;
  }
  return lendable;
}

}  // namespace

Shares::Shares(const Table& table) : table_(&table) {
  if (!table.has_fair_sharing()) return;
  holders_.items().resize(table.holders.size());
  for (const HolderId cohort : table.holders.ids()) {
    if (table.holders[cohort].children.empty()) continue;
    const std::map<ResourceId, Amount> lendable = lendable_by(cohort, table);
    for (const HolderId child : table.holders[cohort].children) {
      std::map<ResourceId, Resource> resources;
      for (const SlotId slot : table.holders[child].slots)
        resources[table.slots[slot].cell.resource].slots.push_back(slot);
      for (auto& [id, resource] : resources) {
        resource.lendable = to_double(lendable.at(id));
        if (resource.lendable > 0) holders_[child].resources.push_back(std::move(resource));
      }
      holders_[child].weight = table.holders[child].weight.approximate();
    }
  }
}

Share Shares::of(HolderId holder, const Ledger& ledger, std::span<const Charge> without) const {
  double ratio = 0;
  for (const Resource& resource : holders_[holder].resources) {
    Amount borrowed;
    for (const SlotId slot : resource.slots)
      borrowed +=
          (ledger.usage(slot) - amount_at(without, slot) - ledger.quota(slot).total).or_zero_if_negative();
    // The order of these operations decides which shares tie.
    if (borrowed.is_positive()) ratio = std::max(ratio, to_double(borrowed) * 1000.0 / resource.lendable);
  }
  const double weight = holders_[holder].weight;
  if (ratio == 0) return {};
  return weight == 0 ? Share{true, ratio} : Share{false, ratio / weight};
}

bool Shares::borrows(HolderId holder, const Ledger& ledger) const {
  return std::ranges::any_of(table_->holders[holder].slots,
                             [&](SlotId slot) { return ledger.borrows(slot); });
}

}  // namespace kueuec::engine
