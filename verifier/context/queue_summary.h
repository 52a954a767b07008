#pragma once

// What queues can do to each other, read off the table once so that no question has to walk a wide tree.

#include <cstdint>
#include <set>
#include <vector>

#include "compiler/table/table.h"

namespace kueuec::verifier {

class VerificationContext;

/// More than any number of workloads can add up to, and far less than `unlimited`.
inline constexpr Amount beyond_any_usage{Int128{1} << 100};

/// Sets of queues whose heads can book quota in a cycle. Each is within the one before.
enum class Booking : std::uint8_t {
  All,
  /// Their heads hold on to quota that they cannot get.
  Reserving,
  /// And can go on doing so while the cluster is at rest.
  Persistent,
};

/// Of a live queue. Each says what may happen, and not what must.
struct QueueSummary {
  QueueSummary() = default;
  QueueSummary(const VerificationContext& context, QueueId queue);

  bool is_among(Booking bookers) const { return bookers <= narrowest; }
  bool preempts() const { return evicts_own || evicts_others; }
  bool may_meet(const QueueSummary& other) const { return (flavors & other.flavors) != 0; }

  Booking narrowest = Booking::All;
  bool borrows = false;
  /// It has no quota, nor has any cohort above it but the root, and each of its jobs holds some of all it
  /// asks for.
  bool always_borrows = false;
  bool evicts_own = false;
  bool evicts_others = false;
  /// A head that is served as one within nominal quota ends up borrowing: its level is measured one flavor
  /// resource at a time, and its victims are then chosen for all together.
  bool overshoots = false;
  /// By `prefer preempting`, a flavor on which it borrows one resource and is short of another counts as
  /// fitting.
  bool may_be_taken_to_fit = false;
  bool has_several_pod_sets = false;
  /// A bit for each flavor. In a large table, flavors share bits.
  std::uint64_t flavors = 0;
};

/// With no more queues than this, each is looked at. Of more, a few stand for the rest.
inline constexpr std::size_t small_tree = 8;

/// The other live queues of a queue's tree that may share a flavor with it.
std::vector<QueueId> neighbours_of(const VerificationContext& context, QueueId queue);

/// A cycle counts its victims as gone, so heads that each fit by themselves can together be admitted to quota
/// that a victim still holds. That takes a preemptor, and two such heads in the cohort or one that is wrongly
/// taken to fit.
bool may_exceed_quota_while_victims_stop(const VerificationContext& context, QuotaNodeId cohort);
/// A bound on what the queues of these trees then hold, victims included. Zero if none of the trees can
/// exceed its quota, or no bound is known.
Amount most_while_victims_stop(const VerificationContext& context, const std::set<QuotaNodeId>& roots,
                               FlavorResource flavor_resource);

/// What the live queues in some subtrees can do, between them, with one flavor resource of the cohort above.
struct Capacity {
  /// The most that they can take from the cohort.
  Amount usage_in_parent;
  /// What they can hold without taking anything.
  Amount local_quota;
  /// What the subtrees add to the cohort's total.
  Amount lent;

  void add(const Capacity& other) { combine(other, 1); }
  void remove(const Capacity& other) { combine(other, -1); }

 private:
  void combine(const Capacity& other, int sign);
};

class Capacities {
 public:
  Capacities() = default;
  explicit Capacities(const VerificationContext& context);

  /// Of the subtree under a slot's quota node, and of all its children's together.
  const Capacity& of(SlotId slot) const { return own_[slot]; }
  const Capacity& below(SlotId slot) const { return below_[slot]; }

 private:
  Store<SlotId, Capacity> own_;
  Store<SlotId, Capacity> below_;
};

}  // namespace kueuec::verifier
