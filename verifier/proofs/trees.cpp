#include "verifier/proofs/trees.h"

#include "verifier/proofs/circuits.h"
#include "verifier/proofs/remedies.h"

namespace kueuec::verifier {

const CycleGraph* Trees::graph(Simulator& simulator, QuotaNodeId root) {
  const std::optional<CycleGraph>& graph =
      graphs_.get(root, [&] { return CycleGraph::build(simulator, root); });
  return graph ? &*graph : nullptr;
}

bool Trees::lets_holders_through(const VerificationContext& context, QuotaNodeId root) {
  return holders_.get(root, [&] { return holders_get_through(context, root); });
}

const LoopSuspects& Trees::suspects(Simulator& simulator, QuotaNodeId root) {
  return suspects_.get(root, [&] {
    LoopSuspects suspects = find_suspects(simulator.context(), root);
    const CycleGraph* cycles = suspects.preempting.empty() ? nullptr : graph(simulator, root);
    return cycles && always_settles(*cycles) ? LoopSuspects{.proof = Proof(Proof::Method::CycleGraph)}
                                             : suspects;
  });
}

}  // namespace kueuec::verifier
