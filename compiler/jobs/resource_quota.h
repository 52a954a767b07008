#pragma once

#include <optional>
#include <span>
#include <string>

#include "compiler/policy/policy.h"

namespace kueuec {

/// Why Kubernetes will not create all the pods of a workload, even in an empty namespace.
struct QuotaRefusal {
  const NamespaceQuota* quota = nullptr;
  /// A clause that follows the quota's name.
  std::string reason;
};

/// `counts` has the number of pods of each pod set. A quota without scopes comes first, since it surely
/// applies.
std::optional<QuotaRefusal> find_quota_refusal(const Workload& workload, std::span<const std::int32_t> counts,
                                               const Policy& policy);

}  // namespace kueuec
