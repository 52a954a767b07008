#pragma once

// Keeps a Workload asking for what its job does.

#include "runtime/controller/plan/driver.h"
#include "runtime/controller/plan/lifecycle.h"

namespace kueuec::controller {

/// For one that is neither finished nor being deleted.
std::optional<Write> follow_job(const ObservedState& observed, const Driver& driver,
                                const PlanContext& context);

/// Sets `Finished`.
std::optional<Write> finish_workload(const ObservedState& observed, FinishReason reason, std::string message);
/// Deletes the Workload of a job that exists.
Write discard_workload(const ObservedState& observed, std::string_view why);

}  // namespace kueuec::controller
