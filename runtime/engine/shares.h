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
  struct Ranked {
    Share share;
    HolderId holder;
  };

  explicit Shares(const Table& table);

  Share of(HolderId holder, const Ledger& ledger) const;
  /// Whether it borrows any cell that is declared at or below it.
  bool borrows(HolderId holder, const Ledger& ledger) const;

  /// Ranks the borrowers in a tree, unless that was done since the last `forget_rankings`.
  void rank(HolderId root, const Ledger& ledger);
  void forget_rankings() { ++epoch_; }
  /// The children of a cohort that borrowed when its tree was ranked, highest share first.
  std::span<const Ranked> ranking(HolderId cohort) const { return holders_[cohort].ranking; }

 private:
  /// The slots of one resource, and how much of it the holder's parent could hand out.
  struct Resource {
    llvm::SmallVector<SlotId, 2> slots;
    double lendable = 0;
  };
  struct Holder {
    std::vector<Resource> resources;
    double weight = 1;
    std::vector<Ranked> ranking;
    std::uint64_t ranked_in = 0;
  };

  const Table* table_;
  Store<HolderId, Holder> holders_;
  std::uint64_t epoch_ = 1;
};

}  // namespace kueuec::engine
