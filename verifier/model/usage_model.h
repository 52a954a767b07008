#pragma once

#include <limits>
#include <optional>

#include "verifier/context/context.h"
#include "verifier/model/tree_usage.h"

namespace kueuec::verifier {

/// Some copies of a sample, on one choice of flavors.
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
  Term amount_of(smt::Solver& solver, FlavorResource flavor_resource) const;
};

enum class Copies : std::uint8_t { Running, OneWaiting };

/// One for each way of giving flavors to each sample. Nothing if the queue's workloads can be anything, or
/// there are too many ways.
std::optional<std::vector<Column>> new_columns(const VerificationContext& context, smt::Solver& solver,
                                               QueueId queue, Copies copies);

/// What the workloads of one tree can hold at any moment, apart from victims that are still stopping.
///
/// Every admission keeps that within the limits, and giving quota back never breaks them. So the limits are
/// an inductive invariant, and a formula in linear arithmetic.
class UsageModel {
 public:
  /// `named` are in the slice, and so are the first `narrowed` queues that are narrowed to their samples.
  UsageModel(const VerificationContext& context, smt::Solver& solver, QuotaNodeId root,
             std::span<const QueueId> named, std::size_t narrowed = std::numeric_limits<std::size_t>::max());

  const VerificationContext& context() const { return context_; }
  smt::Solver& solver() const { return solver_; }
  const Slice& slice() const { return slice_; }
  /// The live queues of the slice, and its cohorts that have other children.
  const std::vector<QueueId>& queues() const { return queues_; }
  const std::vector<QuotaNodeId>& summarised() const { return summarised_; }
  Capacity siblings_capacity(QuotaNodeId cohort, FlavorResource flavor_resource) const;
  /// Null for a queue whose workloads can be anything.
  const std::vector<Column>* columns(QueueId queue) const;

  const Leaves& leaves(FlavorResource flavor_resource);
  /// Those that have been asked for so far.
  const std::map<FlavorResource, Leaves>& all_leaves() const { return leaves_; }
  /// With `extra` on top of what the state has.
  TreeUsage usage(FlavorResource flavor_resource, const Leaves& extra = {}) {
    return {solver_, slice_, flavor_resource, plus(leaves(flavor_resource), extra)};
  }
  /// The most that the other children of a cohort can hold between them, given what they draw.
  Term siblings_usage(QuotaNodeId cohort, FlavorResource flavor_resource);
  Term respects_limits(FlavorResource flavor_resource, const Leaves& extra = {});

 private:
  const VerificationContext& context_;
  smt::Solver& solver_;
  std::vector<QueueId> queues_;
  Slice slice_;
  std::vector<QuotaNodeId> summarised_;
  std::map<QueueId, std::vector<Column>> columns_;
  std::map<FlavorResource, Leaves> leaves_;
};

}  // namespace kueuec::verifier
