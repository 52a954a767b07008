#pragma once

// Fair sharing: how much of its cohort's lendable quota a queue or cohort has borrowed, for its weight.

#include <compare>
#include <span>
#include <vector>

#include "runtime/engine/ledger.h"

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

  /// `without` is taken off the holder's own slots, so it can only be given for a queue.
  Share of(HolderId holder, const Ledger& ledger, std::span<const Charge> without = {}) const;
  /// Whether it borrows any cell that is declared at or below it.
  bool borrows(HolderId holder, const Ledger& ledger) const;

 private:
  /// The slots of one resource, and how much of it the holder's parent could hand out.
  struct Resource {
    llvm::SmallVector<SlotId, 2> slots;
    double lendable = 0;
  };
  struct Holder {
    std::vector<Resource> resources;
    double weight = 1;
  };

  const Table* table_;
  Store<HolderId, Holder> holders_;
};

}  // namespace kueuec::engine
