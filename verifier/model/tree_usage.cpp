#include "verifier/model/tree_usage.h"

#include <ranges>

#include "compiler/table/quota.h"

namespace kueuec::verifier {

Slice::Slice(const Table& of_table, QuotaNodeId of_root, std::span<const QueueId> queues)
    : table(of_table), root(of_root), children{{root, {}}} {
  for (const QueueId queue : queues) {
    for (QuotaNodeId above = table.queues[queue].quota_node; children.try_emplace(above).second;)
      above = table.quota_nodes[above].parent;
  }
  for (const QuotaNodeId quota_node : std::views::keys(children)) {
    if (quota_node != root) children[table.quota_nodes[quota_node].parent].push_back(quota_node);
  }
}

const Table::Slot& Slice::quota(QuotaNodeId quota_node, FlavorResource flavor_resource) const {
  static const Table::Slot none;
  const SlotId slot = table.find_slot(quota_node, flavor_resource);
  return is_set(slot) ? table.slots[slot] : none;
}

Leaves plus(Leaves leaves, const Leaves& more) {
  for (const auto& [leaf, amount] : more) {
    if (const auto [known, is_new] = leaves.emplace(leaf, amount); !is_new)
      known->second = known->second + amount;
  }
  return leaves;
}

TreeUsage::TreeUsage(smt::Solver& solver, const Slice& slice, FlavorResource flavor_resource,
                     const Leaves& leaves)
    : slice_(&slice), flavor_resource_(flavor_resource) {
  // A cohort's id is smaller than those of its children.
  for (const auto& [quota_node, children] : std::views::reverse(slice.children)) {
    const Term drawn = solver.sum(children, [&](QuotaNodeId child) { return usage_in_parent(child); });
    usages_[quota_node] = leaves.contains(quota_node) ? leaves.at(quota_node) + drawn : drawn;
  }
}

Term TreeUsage::usage_in_parent(QuotaNodeId quota_node) const {
  return kueuec::usage_in_parent(quota(quota_node), of(quota_node));
}

Term TreeUsage::available_under(QuotaNodeId owner, QuotaNodeId quota_node) const {
  const Table::Slot& slot = quota(quota_node);
  if (quota_node == owner) return available_quota(slot, of(quota_node));
  return available_quota(slot, of(quota_node),
                         available_under(owner, slice_->table.quota_nodes[quota_node].parent));
}

Term TreeUsage::respects_limit(QuotaNodeId quota_node) const {
  const Table::Slot& slot = quota(quota_node);
  const Amount most = quota_node == slice_->root ? slot.total : slot.local_quota + slot.max_usage_in_parent;
  return of(quota_node) <= most || most.is_unlimited();
}

}  // namespace kueuec::verifier
