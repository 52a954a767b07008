#pragma once

// Proofs that a cycle graph has no way of going round for ever that would be a violation. Each is false when
// in doubt. docs/internals/proofs.md gives the argument.

#include "verifier/proofs/cycle_graph.h"

namespace kueuec::verifier {

bool always_settles(const CycleGraph& graph);

/// That every copy of the sample is admitted, and never evicted, if all that is admitted ends.
bool never_starves(const CycleGraph& graph, const Sample& sample);

/// That the cluster is never at rest while a copy of the sample waits alone and fits `owner`'s unused quota.
bool never_rests_denied(const CycleGraph& graph, const Sample& sample, QuotaNodeId owner);

}  // namespace kueuec::verifier
