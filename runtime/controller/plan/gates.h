#pragma once

// The writes that let an admitted Workload's pods be scheduled.

#include <expected>
#include <optional>
#include <string>

#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/write.h"
#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// How many of one Workload's pods are written at a time.
inline constexpr std::size_t max_pod_writes = 16;

/// Removes our gates from the pods that may go, and sends those to their flavors' nodes and their domains.
/// The error is why one never can.
std::expected<std::optional<Write>, std::string> open_gates(const ObservedState& observed,
                                                            const Policy& policy);

/// Fails the pods that cannot be scheduled any more, so that their job makes others.
std::optional<Write> fail_stranded_pods(const ObservedState& observed);

/// A write of a pod's status, with one more condition that is true.
Write tell_pod(Value pod, const StatusCondition& condition, Instant now);

}  // namespace kueuec::controller
