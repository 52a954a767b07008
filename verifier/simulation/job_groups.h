#pragma once

// Bringing the cluster into a state that is given by what each queue holds.

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Some copies of a job, and the flavors that they are meant to run on.
struct JobGroup {
  Job job;
  std::size_t copies = 1;
  std::vector<FlavorId> flavors;
  /// For each pod set, how many pods of each copy then finish. Empty for none.
  std::vector<std::int32_t> finished_pods;
};

/// Made-up jobs that between them hold these amounts of one flavor: one, unless the queue bounds their size.
std::vector<JobGroup> jobs_holding(const VerificationContext& context, QueueId queue,
                                   std::map<FlavorResource, Amount> amounts, std::int32_t priority);

/// Gets a job group admitted on its flavors, if need be by filling for a while the flavors that are tried
/// before them. Nothing is left waiting, even if it fails.
void admit_group(Simulator& simulator, const JobGroup& job_group);

}  // namespace kueuec::verifier
