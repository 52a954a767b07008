#pragma once

#include "runtime/controller/config/managed_jobs_filter.h"

namespace kueuec::controller {

/// A job as it should be stored: in the default queue if it is new and names none and, if it is queued, held
/// back in the way of its kind.
Value defaulted_job(const JobKind& kind, Value job, bool is_new, const Settings& settings,
                    const ManagedJobsFilter& managed_jobs);

}  // namespace kueuec::controller
