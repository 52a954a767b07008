#pragma once

// Which flavors a pod set may use, quota aside.

#include <string>
#include <string_view>

#include "compiler/base/workload.h"
#include "compiler/table/table.h"

namespace kueuec {

/// Whether the topology has every level that a request names.
bool has_levels(const Table::Topology& topology, const TopologyRequest& request);

/// Whether the flavor's taints and labels let in pods with these constraints.
bool lets_in(const Table::Flavor& flavor, const NodeConstraints& nodes);

/// One flavor of one of a queue's groups.
struct Offer {
  const Table::Queue& queue;
  const Table::Group& group;
  FlavorId flavor;
};

/// Why a pod set and a flavor disagree about placement by topology, or nothing.
std::string_view find_topology_mismatch(const Table& table, const Offer& offer, const PodSetSpec& pod_set);

/// Why a pod set cannot use a flavor, for either kind of reason, or nothing.
std::string why_unsuitable(const Table& table, const Offer& offer, const PodSetSpec& pod_set);

}  // namespace kueuec
