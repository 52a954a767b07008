#pragma once

// Whether pods ask for more than the nodes that they can run on have. Z3 picks a set of nodes, and a state in
// which the pods that can run nowhere else ask for more than those allocate.

#include <set>

#include <llvm/ADT/BitVector.h>

#include "verifier/model/usage_model.h"
#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Positions among some node pools.
using Pools = llvm::BitVector;

/// Some of one resource, held on one flavor by pods that can run on these pools.
struct NodeDemand {
  std::string_view flavor;
  Pools reach;
  Term amount;
};

/// What a simulator has admitted onto a set of pools.
struct NodeLoad {
  Amount held;
  std::set<std::string> flavors;
  std::set<std::string> queues;
};

/// The nodes of a cluster, as pods see them.
class NodeCapacity {
 public:
  /// Of nodes that are only supposed, nothing is known but the names of their flavors, which stand as their
  /// labels.
  enum class Nodes : std::uint8_t { Given, Supposed };

  explicit NodeCapacity(std::span<const NodePool> pools, Nodes nodes = Nodes::Given)
      : pools_(pools), nodes_(nodes) {}

  std::span<const NodePool> pools() const { return pools_; }
  Pools no_pools() const { return Pools(static_cast<unsigned>(pools_.size())); }
  Pools labelled_for(const Table::Flavor& flavor) const;
  /// Where a pod can run once it is admitted on a flavor. Null stands for a pod that can be anything.
  Pools reach_of(const Table::Flavor& flavor, const NodeConstraints* pod) const;
  /// The same for a pod that is charged to the first of these flavors, and gets the labels and tolerations of
  /// all.
  Pools reach_of(const Table& table, std::span<const FlavorId> flavors, const NodeConstraints* pod) const;
  Amount allocatable(const Pools& pools, std::string_view resource) const;

  /// What the queues that a model has one by one hold of a flavor resource. Its aggregates are left to the
  /// caller.
  std::vector<NodeDemand> node_demands_in(UsageModel& model, const Table& table,
                                          FlavorResource flavor_resource) const;
  /// `earlier` has the same pools, as they were for the jobs that the simulator took over.
  NodeLoad load_on(const Pools& pools, const std::string& resource, const Simulator& simulator,
                   const NodeCapacity* earlier = nullptr) const;
  /// The last line of a story in which `held` is too much for these pools.
  std::string describe_excess(const Pools& pools, const std::string& resource, Amount held) const;

 private:
  std::span<const NodePool> pools_;
  Nodes nodes_;
};

/// For each set of pools, a number that it shares with those that it overlaps, directly or through others.
std::vector<unsigned> group_by_overlap(std::span<const Pools> sets);

/// Whether pods on a flavor are only ever placed on the input's nodes one by one, and so cannot be too many.
bool is_always_placed(const VerificationContext& context, FlavorId flavor);

/// That some set of pools is asked for more of a resource than it has, in part by one flavor.
class Overflow {
 public:
  Overflow(smt::Solver& solver, const NodeCapacity& capacity, std::span<const NodeDemand> node_demands,
           std::string_view flavor, std::string_view resource);

  Term condition() const { return condition_; }
  const std::vector<Term>& wishes() const { return wishes_; }
  /// The set, in the solver's last model.
  Pools picked() const;

 private:
  smt::Solver& solver_;
  /// Pools that the same demands reach are picked together, so a thousand like nodes are one choice.
  std::vector<Pools> classes_;
  std::vector<Term> is_picked_;
  Term condition_;
  std::vector<Term> wishes_;
};

}  // namespace kueuec::verifier
