#pragma once

// Fair sharing: how much of its cohort's lendable quota a queue or cohort has borrowed, for its weight.

#include <compare>
#include <span>
#include <vector>

#include "runtime/engine/usage_cache.h"

namespace kueuec::engine {

struct Share {
  /// It borrows with a weight of zero, which is more than any other share.
  bool is_infinite = false;
  double value = 0;

  auto operator<=>(const Share&) const = default;
};

class Shares {
 public:
  explicit Shares(const Table& table);

  /// `without` is taken off the quota node's own slots and `with` is added, so they can only be given for a
  /// queue.
  Share of(QuotaNodeId quota_node, const UsageCache& usage_cache, std::span<const Charge> without = {},
           std::span<const Charge> with = {}) const;
  /// Whether it borrows any flavor resource that is declared at or below it.
  bool borrows(QuotaNodeId quota_node, const UsageCache& usage_cache) const;

 private:
  /// The slots of one resource, and how much of it the quota node's parent could hand out.
  struct Resource {
    llvm::SmallVector<SlotId, 2> slots;
    double lendable = 0;
  };
  struct QuotaNode {
    std::vector<Resource> resources;
    double weight = 1;
  };

  const Table* table_;
  Store<QuotaNodeId, QuotaNode> quota_nodes_;
};

}  // namespace kueuec::engine
