#pragma once

// What may be created, and what may be changed. Each function says what is wrong, or nothing. `old` is null
// for a new object.

#include <string>

#include "runtime/controller/config/managed_jobs_filter.h"
#include "runtime/controller/jobs/job_kind.h"

namespace kueuec::controller {

std::string objection_to_job(const JobKind& kind, const Value& job, const Value& old,
                             const ManagedJobsFilter& managed_jobs);
std::string objection_to_workload(const Value& workload, const Value& old);
std::string objection_to_policy_object(const Value& object, const Value& old);

}  // namespace kueuec::controller
