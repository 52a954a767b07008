#pragma once

// The topology fields of a Workload: what a pod set asks for, and the domains that it was given.

#include <vector>

#include "compiler/base/field.h"
#include "compiler/base/workload.h"

namespace kueuec {

std::vector<SliceConstraint> read_slice_constraints(const Field& list);
TopologyRequest read_topology_request(const Field& field);
/// Null if it asks for nothing.
Value write_topology_request(const TopologyRequest& request);

/// Reads the compact encoding of v1beta2, and the plain list of v1beta1.
void read_topology_assignment(const Field& field, PodSetAssignment& assignment);
/// Null if the pod set was not placed.
Value write_topology_assignment(const PodSetAssignment& assignment);

}  // namespace kueuec
