#include "verifier/proofs/trees.h"

#include "verifier/proofs/circuits.h"
#include "verifier/proofs/remedies.h"

namespace kueuec::verifier {

const CycleGraph* Trees::graph(Rehearsal& rehearsal, HolderId root) {
  const std::optional<CycleGraph>& graph =
      graphs_.get(root, [&] { return CycleGraph::build(rehearsal, root); });
  return graph ? &*graph : nullptr;
}

bool Trees::lets_holders_through(const World& world, HolderId root) {
  return holders_.get(root, [&] { return holders_get_through(world, root); });
}

const Unrest& Trees::unrest(Rehearsal& rehearsal, HolderId root) {
  return unrests_.get(root, [&] {
    Unrest unrest = find_unrest(rehearsal.world(), root);
    const CycleGraph* cycles = unrest.preempting.empty() ? nullptr : graph(rehearsal, root);
    return cycles && always_settles(*cycles) ? Unrest() : unrest;
  });
}

}  // namespace kueuec::verifier
