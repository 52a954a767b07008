#pragma once

#include <optional>
#include <vector>

#include "runtime/engine/state.h"

namespace kueuec::engine {

/// What is held for others, and one workload must leave to them.
struct Held {
  Charges from_borrowing;
  /// The part of that which it must leave even to take its own queue's quota.
  Charges always;

  /// It leaves the usage cache as it was.
  bool keeps_out(const Charge& charge, UsageCache& usage_cache) const;
};

/// The quota that `reserve` rules hold in one tree, for the length of a cycle.
///
/// Each workload that has preempted holds what it made room for. Of the others, only the oldest holds
/// anything: two that each held a part of what they need could wait for each other. That one does not keep
/// out a workload which could evict it as soon as it had started.
class Holds {
 public:
  struct Hold {
    WorkloadId workload;
    Plan plan;
    bool is_promise = false;
    /// The cycle has booked quota for it, so there is no more to hold.
    bool is_booked = false;
  };

  Holds(State& state, QuotaNodeId root, const Reservers& reservers);

  /// The promises first.
  std::vector<Hold>& all() { return holds_; }
  /// What a workload must leave alone.
  Held against(WorkloadId workload);
  /// Whether some workload of the tree has been evicted, and still holds its quota.
  bool is_anyone_stopping() const;

 private:
  /// Whether the workload must have ended by the time that the holder is sure to have its room.
  bool may_backfill(WorkloadId workload, const Hold& hold);
  std::optional<Instant> find_latest_start(const Hold& hold);

  State* state_;
  QuotaNodeId root_;
  std::vector<Hold> holds_;
  /// Worked out when first needed.
  bool knows_latest_start_ = false;
  std::optional<Instant> latest_start_;
};

}  // namespace kueuec::engine
