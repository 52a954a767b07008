#include "runtime/engine/forecast.h"

#include <algorithm>

namespace kueuec::engine {

void Forecast::add(SlotId slot, Amount amount) {
  for (; is_set(slot); slot = usage_cache_->quota(slot).parent) {
    Amount& used = usage_.try_emplace(slot, usage_cache_->usage(slot)).first->second;
    const Amount drawn = usage_cache_->usage_in_parent(slot, used);
    used += amount;
    amount = usage_cache_->usage_in_parent(slot, used) - drawn;
  }
}

void Forecast::change(const Holding& holding, int sign) {
  for (const Charge& charge : holding.quota) add(charge.slot, Amount(sign * charge.amount.units()));
  for (const NodeCharge& charge : holding.nodes)
    freed_[{charge.room, charge.resource}] -= Amount(sign * charge.amount.units());
}

void Forecast::follow(std::span<const Charge> booking) {
  if (usage_.empty()) return;
  for (const Charge& charge : booking) add(charge.slot, charge.amount);
}

bool Forecast::has_quota_for(std::span<const Charge> charges) const {
  if (usage_.empty()) return usage_cache_->has_room_for(charges);
  const auto usage_at = [&](SlotId slot) { return usage_.lookup_or(slot, usage_cache_->usage(slot)); };
  return std::ranges::all_of(charges, [&](const Charge& charge) {
    return charge.amount <= usage_cache_->available(charge.slot, usage_at);
  });
}

bool Forecast::has_room_for(std::span<const NodeCharge> charges) const {
  if (charges.empty()) return true;
  // Several pod sets may share a node, and must fit there together.
  RoomAmounts wanted;
  return std::ranges::all_of(charges, [&](const NodeCharge& charge) {
    const std::pair key(charge.room, charge.resource);
    return (wanted[key] += charge.amount) <=
           nodes_->free(charge.room, charge.resource, View::Actual) + freed_.lookup(key);
  });
}

}  // namespace kueuec::engine
