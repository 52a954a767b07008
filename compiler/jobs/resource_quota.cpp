#include "compiler/jobs/resource_quota.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/jobs/requests.h"

namespace kueuec {
namespace {

/// So that limits add up as requests do.
PodTemplate with_limits_as_requests(PodTemplate pod) {
  for (std::vector<Container>* containers : {&pod.containers, &pod.init_containers}) {
    for (Container& container : *containers) container.requests = container.limits;
  }
  if (pod.whole_pod) pod.whole_pod->requests = pod.whole_pod->limits;
  return pod;
}

bool states_everywhere(const PodTemplate& pod, std::string_view resource) {
  const auto states = [&](const Container& container) { return container.requests.contains(resource); };
  return pod.whole_pod ||
         (std::ranges::all_of(pod.containers, states) && std::ranges::all_of(pod.init_containers, states));
}

std::string refusal_by(const std::string& key, Quantity hard, std::span<const PodTemplate> pods,
                       std::span<const std::int32_t> counts) {
  llvm::StringRef name = key;
  const bool is_limit = name.consume_front("limits.");
  const bool has_prefix = is_limit || name.consume_front("requests.");
  const bool counts_pods = key == pods_resource || key == "count/pods";
  // An extended resource counts only as `requests.NAME`.
  if (!counts_pods && name.contains('/') && (is_limit || !has_prefix)) return "";
  const std::string resource = counts_pods ? std::string(pods_resource) : name.str();
  Amount total;
  for (const auto [written, count] : std::views::zip(pods, counts)) {
    const PodTemplate pod = is_limit ? with_limits_as_requests(written) : written;
    if (count > 0 && (resource == cpu_resource || resource == "memory") && !states_everywhere(pod, resource))
      return fmt::format("needs every container to state `{}`", key);
    total += (counts_pods ? Amount(1) : pod_requests(pod)[resource].as_request(resource)).times(count);
  }
  const Amount most = hard.as_quota(resource);
  return total > most ? fmt::format("allows {} of `{}`, and its pods take {}", show_amount(most, resource),
                                    key, show_amount(total, resource))
                      : "";
}

}  // namespace

std::optional<QuotaRefusal> find_quota_refusal(const Workload& workload, std::span<const std::int32_t> counts,
                                               const Policy& policy) {
  const std::string& space = workload.meta.namespace_name;
  std::optional<QuotaRefusal> found;
  for (const NamespaceQuota& quota : policy.resource_quotas) {
    if (quota.meta.namespace_name != space) continue;
    std::vector<PodTemplate> pods;
    pods.reserve(workload.pod_sets.size());
    for (const PodSet& pod_set : workload.pod_sets)
      pods.push_back(pod_as_created(pod_set.pod, space, policy));
    for (const auto& [key, hard] : quota.hard) {
      if (std::string reason = refusal_by(key, hard, pods, counts);
          !reason.empty() && (!found || found->quota->is_scoped))
        found = {&quota, std::move(reason)};
    }
  }
  return found;
}

}  // namespace kueuec
