#pragma once

// Kueue's quota arithmetic, as terms.

#include <map>
#include <span>
#include <vector>

#include "compiler/table/table.h"
#include "verifier/smt/smt.h"

namespace kueuec::verifier {

using smt::Term;

/// Some queues of a tree, and the cohorts above them. The other children of such a cohort are summed up, so a
/// formula follows the depth of the tree and not its width.
struct Slice {
  Slice(const Table& of_table, QuotaNodeId of_root, std::span<const QueueId> queues);

  /// With no quota for a flavor resource that nothing at or below the quota node declares.
  const Table::Slot& quota(QuotaNodeId quota_node, FlavorResource flavor_resource) const;

  const Table& table;
  QuotaNodeId root;
  /// For each quota node of the slice, its children that are in it too.
  std::map<QuotaNodeId, std::vector<QuotaNodeId>> children;
};

/// What each queue of a slice holds of one flavor resource, and what the other children of each cohort draw
/// from it.
using Leaves = std::map<QuotaNodeId, Term>;

Leaves plus(Leaves leaves, const Leaves& more);

/// The usage of one flavor resource throughout a slice.
class TreeUsage {
 public:
  TreeUsage(smt::Solver& solver, const Slice& slice, FlavorResource flavor_resource, const Leaves& leaves);

  Term of(QuotaNodeId quota_node) const { return usages_.at(quota_node); }
  Term borrows(QuotaNodeId quota_node) const { return of(quota_node) > quota(quota_node).total; }
  /// What more it could use. It is negative above a limit.
  Term available(QuotaNodeId quota_node) const { return available_under(slice_->root, quota_node); }
  /// The same, if `owner`, which is the quota node or a cohort above it, could not borrow.
  Term available_under(QuotaNodeId owner, QuotaNodeId quota_node) const;
  Term respects_limit(QuotaNodeId quota_node) const;

 private:
  const Table::Slot& quota(QuotaNodeId quota_node) const {
    return slice_->quota(quota_node, flavor_resource_);
  }
  Term usage_in_parent(QuotaNodeId quota_node) const;

  const Slice* slice_;
  FlavorResource flavor_resource_;
  std::map<QuotaNodeId, Term> usages_;
};

}  // namespace kueuec::verifier
