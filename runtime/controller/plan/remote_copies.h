#pragma once

// What a manager makes on a worker.

#include <string>

#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// Why the Workload's job cannot be run on a worker, if it cannot.
std::string why_not_dispatched(const ObservedState& observed);

Value copy_of_workload(const Value& workload, std::string_view origin);
/// Of a job that is at rest, or of a pod. It waits on the worker for the copy of its Workload.
Value copy_of_job(const JobKind& kind, const Value& job, std::string_view workload_name,
                  std::string_view origin);

}  // namespace kueuec::controller
