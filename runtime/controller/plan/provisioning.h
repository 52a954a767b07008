#pragma once

// The admission check that asks cluster-autoscaler for a Workload's nodes before it starts.

#include <optional>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/write.h"
#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// For a Workload that holds quota and is not evicted: the next write that asks for its nodes, or that tells
/// its checks what has come of that. `refusal` is why the server found the last such write invalid, if it
/// did.
std::optional<Write> follow_provisioning(const ObservedState& observed, const Policy& policy,
                                         const std::string& refusal);

/// Deletes a request that its Workload no longer needs, which gives the nodes back.
std::optional<Write> withdraw_requests(const ObservedState& observed);

}  // namespace kueuec::controller
