#pragma once

// The properties that are checked only where an `assert` asks for them.

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// One subject of one assertion.
struct Assertion {
  const kueuec::Claim* claim;
  /// The live queues that it is about, of which there is at least one unless it is about quota.
  std::vector<QueueId> queues;
  /// The queue or cohort that they make up, or several roots.
  std::vector<QuotaNodeId> quota_nodes;
  /// If it is about one sample of its queue.
  const Sample* sample = nullptr;
  /// "queue `vision`"
  std::string noun;
  /// How many subjects share the run's effort.
  std::size_t subjects = 1;
};

// Each gives a result its verdict and its message. No tree of the assertion may be in doubt.
void check_usage_bound(Simulator& simulator, const Assertion& assertion, Result& result);
void check_never_preempted(Simulator& simulator, const Assertion& assertion, Result& result);
/// This one has doubts of its own, since it is about what is declared and not about what can happen.
void check_quota_bound(const VerificationContext& context, const Assertion& assertion, Result& result);

/// Whether a bound on usage or quota counts this flavor resource.
bool is_about(const Table& table, const kueuec::Claim::Subject& subject, FlavorResource flavor_resource);

}  // namespace kueuec::verifier
