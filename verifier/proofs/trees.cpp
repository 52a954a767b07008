#include "verifier/proofs/trees.h"

#include "verifier/proofs/circuits.h"
#include "verifier/proofs/remedies.h"

namespace kueuec::verifier {
namespace {

std::vector<std::size_t> kind_of(const VerificationContext& context, QueueId id) {
  const Table& table = context.table();
  const Table::Queue& queue = table.queues[id];
  std::vector<std::size_t> kind;
  const auto add = [&](auto... parts) { (kind.push_back(static_cast<std::size_t>(parts)), ...); };
  add(queue.is_strict(), queue.when_borrowing, queue.when_preempting, queue.preference, queue.groups.size(),
      context.traffic(id).is_narrowed, context.traffic(id).largest.size());
  for (const Table::Right& right : queue.rights) add(right.decision);
  for (const Table::Rule& rule : queue.rules) add(rule.verb, rule.decision);
  for (const SlotId each : table.quota_node_of(id).slots) {
    const Table::Slot& slot = table.slots[each];
    add(slot.flavor_resource.flavor, slot.flavor_resource.resource, slot.total.is_zero(),
        slot.local_quota.is_zero(), slot.local_quota == slot.total, slot.potential_available == slot.total);
  }
  return kind;
}

}  // namespace

QueueId Trees::first_of_its_kind(const VerificationContext& context, QueueId queue) {
  const QuotaNodeId root = context.table().quota_node_of(queue).root;
  const auto find_all = [&] {
    std::map<std::vector<std::size_t>, QueueId> by_kind;
    std::map<QueueId, QueueId> firsts;
    for (const QueueId each : context.live_queues(root))
      firsts[each] = by_kind.try_emplace(kind_of(context, each), each).first->second;
    return firsts;
  };
  return kinds_.get(root, find_all).at(queue);
}

const CycleGraph* Trees::graph(Simulator& simulator, QuotaNodeId root) {
  const std::optional<CycleGraph>& graph =
      graphs_.get(root, [&] { return CycleGraph::build(simulator, root); });
  return graph ? &*graph : nullptr;
}

bool Trees::lets_holders_through(const VerificationContext& context, QuotaNodeId root) {
  return holders_.get(root, [&] { return holders_get_through(context, root); });
}

const UnsettledQueues& Trees::unsettled(Simulator& simulator, QuotaNodeId root, SlowVictims slow_victims) {
  const VerificationContext& context = simulator.context();
  const UnsettledQueues& certain = unsettled_.get(root, [&] {
    UnsettledQueues left = narrow_down(context, root, all_preempting(context, root), SlowVictims::MayOverlap);
    const CycleGraph* cycles = left.preempting.empty() ? nullptr : graph(simulator, root);
    return cycles && always_settles(*cycles) ? UnsettledQueues{.method = Proof::Method::CycleGraph} : left;
  });
  if (slow_victims == SlowVictims::MayOverlap || certain.preempting.empty() || context.is_instant())
    return certain;
  return unsettled_without_overlap_.get(root,
                                        [&] { return narrow_down(context, root, certain, slow_victims); });
}

}  // namespace kueuec::verifier
