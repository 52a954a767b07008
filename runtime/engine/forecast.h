#pragma once

#include <span>
#include <utility>

#include <llvm/ADT/DenseMap.h>

#include "runtime/engine/records.h"

namespace kueuec::engine {

/// Quota and nodes as they will be once some victims have stopped.
///
/// It holds only where that differs from the present, so asking costs the same however many victims there
/// are.
class Forecast {
 public:
  Forecast(const UsageCache& usage_cache, const Nodes& nodes) : usage_cache_(&usage_cache), nodes_(&nodes) {}

  void leave(const Holding& victim) { change(victim, -1); }
  /// Undoes `leave`.
  void stay(const Holding& victim) { change(victim, 1); }
  /// Must be told of each charge just before the usage cache is.
  void follow(std::span<const Charge> booking);

  bool has_quota_for(std::span<const Charge> charges) const;
  bool has_room_for(std::span<const NodeCharge> charges) const;

 private:
  using RoomAmounts = llvm::SmallDenseMap<std::pair<RoomId, NodeResourceId>, Amount, 16>;

  void change(const Holding& holding, int sign);
  void add(SlotId slot, Amount amount);

  const UsageCache* usage_cache_;
  const Nodes* nodes_;
  /// A slot that is here has its whole path to the root here.
  llvm::SmallDenseMap<SlotId, Amount, 16> usage_;
  RoomAmounts freed_;
};

}  // namespace kueuec::engine
