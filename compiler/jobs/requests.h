#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "compiler/base/workload.h"
#include "compiler/jobs/device_prices.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// The class that gives a workload its priority. Both names are empty if none does.
struct ResolvedPriority {
  std::int32_t value = 0;
  std::string workload_class;
  std::string pod_class;
};

/// The error is the class that the workload names and the policy does not define.
std::expected<ResolvedPriority, Reference> resolve_priority(const Workload& workload, const Policy& policy);

/// What one pod takes of its node: its containers, init containers and overhead, added up as Kubernetes does.
/// The version matters only for a pod that Kubernetes refuses, whose containers request more than it does.
ResourceList pod_requests(const PodTemplate& pod, KueueVersion version = default_kueue_version);

/// Gives its containers the requests that the API server takes from their limits. Kueue 0.19 asks a
/// LimitRange first, and so charges a default that the pods never get.
void request_limits(Workload& workload);

/// With the defaults that the API server gives a pod in that namespace.
PodTemplate pod_as_created(PodTemplate pod, std::string_view namespace_name, const Policy& policy);

/// What admission is told of a workload, after LimitRanges, RuntimeClasses, exclusions, transformations and
/// devices. The caller adds `uid` and `queued`.
WorkloadSpec to_spec(const Workload& workload, const Policy& policy);
/// The same under the policy of `prices`, for a caller that has many workloads.
WorkloadSpec to_spec(const Workload& workload, DevicePrices& prices);

/// Whether its pods take devices of Dynamic Resource Allocation.
bool takes_devices(const Workload& workload, const Policy& policy);

/// Why what a workload is charged is not known, if so. Unless the policy `is_whole_cluster`, an object that
/// it lacks may yet exist.
std::string why_unknown(const Workload& workload, const Policy& policy, bool is_whole_cluster);

}  // namespace kueuec
