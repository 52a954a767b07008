#pragma once

// A cluster's nodes, sorted into the groups that deserve a flavor each.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/policy/policy.h"

namespace kueuec {

/// No node is in two groups, so quota within each group's `allocatable` fits however their labels overlap.
struct NodeGroup {
  /// Valid for a flavor, and unique.
  std::string name;
  /// Each of its nodes has these labels, and no other taint that keeps pods out.
  Labels labels;
  std::vector<Taint> taints;
  std::size_t nodes = 0;
  /// Of all its nodes together.
  ResourceList allocatable;
  bool is_spot = false;
  bool has_accelerators = false;
};

struct NodeGroups {
  /// In the order in which jobs should try them. One resource group can hold them all.
  std::vector<NodeGroup> groups;
  /// How many nodes are in no group, by a reason that can follow "nodes that are".
  std::map<std::string_view, std::size_t> left_out;
};

NodeGroups group_nodes(std::span<const NodePool> nodes);

}  // namespace kueuec
