#pragma once

// Reading the values that changes set.

#include "verifier/fixes/change.h"

namespace kueuec::tuner {

/// It must exist.
const QuotaOwner& owner_in(const Policy& policy, const fixes::Target& target);
/// Unset if the owner has no such value.
std::optional<Amount> quota_of(const QuotaOwner& owner, std::string_view flavor, std::string_view resource,
                               fixes::QuotaField field);
/// The nominal quota of all queues and cohorts.
Amount total_quota(const Policy& policy, std::string_view flavor, std::string_view resource);
Quantity weight_of(const QuotaOwner& owner);

}  // namespace kueuec::tuner
