#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "verifier/simulation/job_groups.h"
#include "verifier/simulation/simulator.h"
#include "verifier/smt/smt.h"

namespace kueuec::verifier {

using smt::Term;

/// Any state that one tree can be in, as terms.
///
/// Every admission keeps usage within the limits, and giving quota back never breaks them, so the states that
/// can be reached are among those that respect the limits. That is a formula in linear arithmetic.
///
/// Only some queues are modelled one by one. The other children of a cohort are *aggregated*: only the
/// sum that they draw from it is known, so the formula follows the depth of the tree and not its width.
class UsageModel {
 public:
  /// Any number of copies of a sample, on one choice of flavors.
  struct Column {
    struct Part {
      const PodSetSpec* pod_set;
      FlavorResource flavor_resource;
      Amount per_pod;
      /// In all the copies together.
      Term amount;
    };

    const Sample* sample;
    Term copies;
    std::vector<Part> parts;
    /// For each pod set, how many pods hold quota in all the copies together.
    std::vector<Term> pods;

    /// The most that one copy holds of a flavor resource.
    Amount per_copy(FlavorResource flavor_resource) const;
  };

  /// More of one flavor resource for a queue, or for the aggregate of a cohort, on top of what the state has.
  using Extra = std::map<QuotaNodeId, Term>;

  /// `named` are modelled one by one, and so are the first `narrowed` queues that are narrowed to their
  /// samples.
  UsageModel(const VerificationContext& context, smt::Solver& solver, QuotaNodeId root,
             std::span<const QueueId> named, std::size_t narrowed = std::numeric_limits<std::size_t>::max());

  /// The live queues that are modelled one by one, and the cohorts that have an aggregate.
  const std::vector<QueueId>& queues() const { return queues_; }
  const std::vector<QuotaNodeId>& summarised() const { return summarised_; }
  Capacity siblings_capacity(QuotaNodeId cohort, FlavorResource flavor_resource) const;
  /// Null for a queue whose workloads can be anything.
  const std::vector<Column>* columns(QueueId queue) const;

  /// Of a queue that is modelled, or of a cohort above one.
  Term usage(QuotaNodeId quota_node, FlavorResource flavor_resource, const Extra& extra = {});
  Term borrows(QuotaNodeId quota_node, FlavorResource flavor_resource) {
    return usage(quota_node, flavor_resource) > quota(quota_node, flavor_resource).total;
  }
  Term siblings_usage_in_parent(QuotaNodeId cohort, FlavorResource flavor_resource);
  /// The most that an aggregate's queues can hold between them, given what it draws.
  Term siblings_usage(QuotaNodeId cohort, FlavorResource flavor_resource);
  /// What more a queue could use. It may be negative.
  Term available(QueueId queue, FlavorResource flavor_resource, const Extra& extra = {}) {
    return available_under(root_, queue, flavor_resource, extra);
  }
  /// The same for the aggregate of a cohort.
  Term available_in(QuotaNodeId cohort, FlavorResource flavor_resource, const Extra& extra) {
    return room(root_, cohort, flavor_resource, extra);
  }
  /// The same for a queue, if `owner`, which is the queue or a cohort above it, could not borrow.
  Term available_under(QuotaNodeId owner, QueueId queue, FlavorResource flavor_resource,
                       const Extra& extra = {});
  Term respects_limits(FlavorResource flavor_resource, const Extra& extra = {});
  /// With no quota for a flavor resource that nothing at or below the quota node declares.
  const Table::Slot& quota(QuotaNodeId quota_node, FlavorResource flavor_resource) const;

  /// That little is running, in round numbers.
  std::vector<Term> wishes();

  enum class Siblings : std::uint8_t { OnlyUsageInParent, AlsoLocalQuota };
  /// Jobs that bring about the solver's last model. `priority_in` is for those that have to be made up.
  std::vector<JobGroup> job_groups(const std::function<std::int32_t(QueueId)>& priority_in,
                                   Siblings summarised);

 private:
  using Holdings = std::map<QueueId, std::map<FlavorResource, Amount>>;

  void add_columns(QueueId queue);
  std::vector<JobGroup> copies_in(const Column& column) const;
  void introduce(FlavorResource flavor_resource);
  Term room(QuotaNodeId owner, QuotaNodeId quota_node, FlavorResource flavor_resource, const Extra& extra);
  Term usage_in_parent(QuotaNodeId quota_node, FlavorResource flavor_resource, const Extra& extra);
  /// Shares an amount out among a cohort's children that are not modelled.
  void distribute(QuotaNodeId cohort, FlavorResource flavor_resource, Amount amount, Siblings summarised,
                  Holdings& holdings) const;

  const VerificationContext& context_;
  const Table& table_;
  smt::Solver& solver_;
  QuotaNodeId root_;
  std::vector<QueueId> queues_;
  /// For each quota node that is modelled, its children that are too.
  std::map<QuotaNodeId, std::vector<QuotaNodeId>> modelled_;
  std::vector<QuotaNodeId> summarised_;
  std::map<QueueId, std::vector<Column>> columns_;
  std::set<FlavorResource> flavor_resources_;
  /// A queue's usage, or an aggregate's draw.
  std::map<std::pair<QuotaNodeId, FlavorResource>, Term> leaves_;
};

}  // namespace kueuec::verifier
