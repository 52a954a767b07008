#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "verifier/context/context.h"
#include "verifier/fixes/change.h"

namespace kueuec::fixes {

using Subjects = std::span<const verifier::Result* const>;
using QuotaNodes = std::set<QuotaNodeId>;

/// A set of quota nodes, by its part in some violations.
enum class Selection : std::uint8_t {
  /// The queue or cohort that is violated, or the queue of the workload that is.
  Subject,
  /// The live queues at or below that.
  Members,
  /// The queues that the story submits to.
  Story,
  /// Those of them that are not members.
  Rivals,
  /// The live queues of the tree that are not members.
  Neighbours,
  /// Every live queue of the tree.
  Everyone,
  Cohorts,
};

/// The `usage`, `quota` or `never-preempted` that a violation of `assert` is about.
const Claim& assertion_of(const verifier::Result& result, const Policy& policy);

/// Where some violations with one cause take place: what the search for their fix is aimed by.
class RepairScope {
 public:
  RepairScope(const verifier::VerificationContext& context, Subjects subjects);

  const verifier::VerificationContext& context() const { return *context_; }
  const Table& table() const { return context_->table(); }
  const QuotaNodes& operator[](Selection selection) const {
    return quota_nodes_[std::to_underlying(selection)];
  }
  /// The workloads that are violated in this queue, or else all of its samples.
  std::vector<const verifier::Sample*> samples_of(QueueId queue) const;
  /// Whether a change to this flavor resource can matter.
  bool concerns(FlavorResource flavor_resource) const;
  Target target(QuotaNodeId quota_node) const;
  /// Those of `cpu` and `memory` that a queue should cover: both, unless the subject names one.
  const std::vector<std::string>& usual_resources() const { return usual_resources_; }
  /// Null unless the subjects violate one.
  const Claim* assertion() const { return assertion_; }
  std::set<std::string> root_names() const;

  /// The policy without the other trees, which cannot change what happens in these.
  Policy trees() const;

 private:
  QuotaNodes& quota_nodes(Selection selection) { return quota_nodes_[std::to_underlying(selection)]; }
  void narrow_to(const verifier::Result& result);
  QuotaNodes add_subject(const verifier::Result& result);

  const verifier::VerificationContext* context_;
  std::array<QuotaNodes, std::to_underlying(Selection::Cohorts) + 1> quota_nodes_;
  QuotaNodes roots_;
  const Claim* assertion_ = nullptr;
  std::set<const verifier::Sample*> samples_;
  /// Empty for all.
  std::set<FlavorId> flavors_;
  std::set<ResourceId> resources_;
  std::vector<std::string> usual_resources_{std::string(cpu_resource), "memory"};
};

}  // namespace kueuec::fixes
