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

const Suspects& Trees::suspects(Simulator& simulator, QuotaNodeId root, SlowVictims slow_victims) {
  const VerificationContext& context = simulator.context();
  const Suspects& certain = suspects_.get(root, [&] {
    Suspects left = narrow_down(context, root, all_suspects(context, root), SlowVictims::MayOverlap);
    const CycleGraph* cycles = left.preempting.empty() ? nullptr : graph(simulator, root);
    return cycles && always_settles(*cycles) ? Suspects{.method = Proof::Method::CycleGraph} : left;
  });
  if (slow_victims == SlowVictims::MayOverlap || certain.preempting.empty() || context.is_instant())
    return certain;
  return suspects_without_overlap_.get(root,
                                       [&] { return narrow_down(context, root, certain, slow_victims); });
}

}  // namespace kueuec::verifier
