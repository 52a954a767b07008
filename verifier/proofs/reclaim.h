#pragma once

#include "verifier/model/step.h"

namespace kueuec::verifier {

/// A step in which the workload is short of `resource` within its own quota, and may not evict for it just
/// because it also borrows something else that is free.
std::optional<Obligation> find_refusal_to_reclaim(const VerificationContext& context,
                                                  const PendingWorkload& pending, ResourceId resource);

}  // namespace kueuec::verifier
