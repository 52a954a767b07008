#pragma once

// From a state that Z3 has found to the jobs that bring it about.

#include "verifier/model/usage_model.h"
#include "verifier/simulation/job_groups.h"

namespace kueuec::verifier {

/// That little is running, in round numbers.
std::vector<Term> wishes_for(const UsageModel& model);

/// What the children of a cohort that are summed up are to hold.
enum class Siblings : std::uint8_t { OnlyUsageInParent, AlsoLocalQuota };

/// For the solver's last model. `priority_in` is for the jobs that have to be made up.
std::vector<JobGroup> job_groups_for(const UsageModel& model,
                                     const std::function<std::int32_t(QueueId)>& priority_in,
                                     Siblings siblings);

}  // namespace kueuec::verifier
