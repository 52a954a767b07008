#pragma once

// A pod gets the labels of every flavor that it is given. So one that takes `cpu` from a flavor with no
// labels, and GPUs from another, holds that `cpu` on the GPU nodes alone.

#include "verifier/proofs/covering.h"

namespace kueuec::verifier {

/// Flavors that a pod of a queue can be given together, and that keep it from some nodes of the first.
struct Confinement {
  QueueId queue;
  /// The one that is in question, and then one of each of some other groups.
  std::vector<FlavorResource> flavor_resources;
  Pools reach;
};

/// Of the queues in these trees that are not narrowed to their samples. Nothing if there are too many.
std::optional<std::vector<Confinement>> find_confinements(const VerificationContext& context,
                                                          const NodeCapacity& capacity,
                                                          const std::set<QuotaNodeId>& roots,
                                                          FlavorResource flavor_resource);

/// Lets any part of a demand be confined in each of these ways. Adds those parts to `demands`, and returns
/// what is left.
Term split_by_confinement(smt::Solver& solver, const NodeDemand& demand,
                          std::span<const Confinement> confinements, std::vector<NodeDemand>& demands);

/// Has the queues submit what is confined to `pools`, until `is_enough`: copies of their samples, or else
/// jobs that take all there is of the first flavor resource and a little of the others.
bool fill_confined(Simulator& simulator, std::span<const Confinement> confinements, const Pools& pools,
                   bool makes_up_jobs, const std::function<bool()>& is_enough);

}  // namespace kueuec::verifier
