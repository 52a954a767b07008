#include "compiler/jobs/requests.h"

#include <fmt/format.h>
#include <llvm/Support/xxhash.h>

namespace kueuec {
namespace {

void raise_to(ResourceList& most, const ResourceList& other) {
  for (const auto& [resource, quantity] : other) most[resource] = std::max(quantity, most[resource]);
}

void fill_missing(ResourceList& list, const ResourceList& defaults) {
  list.insert(defaults.begin(), defaults.end());
}

bool may_be_set_per_pod(std::string_view resource) {
  return resource == cpu_resource || resource == "memory" || resource.starts_with("hugepages-");
}

using Limits = std::vector<const LimitRange::Item*>;

Limits limits_in(const Policy& policy, std::string_view namespace_name) {
  const auto namespace_of = [](const LimitRange& range) -> std::string_view {
    return range.meta.namespace_name;
  };
  Limits limits;
  for (const LimitRange& range :
       std::ranges::equal_range(policy.limit_ranges, namespace_name, {}, namespace_of)) {
    for (const LimitRange::Item& item : range.items) limits.push_back(&item);
  }
  return limits;
}

void apply_defaults(Container& container, const Limits& limits, bool is_whole_pod, KueueVersion version) {
  if (version >= KueueVersion::V020) fill_missing(container.requests, container.limits);
  for (const LimitRange::Item* item : limits) {
    if (item->is_for_pod != is_whole_pod) continue;
    fill_missing(container.limits, item->default_limits);
    fill_missing(container.requests, item->default_requests);
  }
  fill_missing(container.requests, container.limits);
}

PodTemplate with_defaults(PodTemplate pod, const Limits& limits, const Policy& policy) {
  if (const RuntimeClass* runtime = find_named(policy.runtime_classes, pod.runtime_class);
      runtime && pod.overhead.empty()) {
    pod.overhead = runtime->overhead;
  }
  for (Container& container : pod.containers) apply_defaults(container, limits, false, policy.kueue_version);
  for (Container& container : pod.init_containers)
    apply_defaults(container, limits, false, policy.kueue_version);
  if (pod.whole_pod) apply_defaults(*pod.whole_pod, limits, true, policy.kueue_version);
  return pod;
}

std::string find_violation(const Container& container, const Limits& limits, bool is_whole_pod) {
  const std::string_view subject = is_whole_pod ? "a pod" : "a container";
  for (const auto& [resource, request] : container.requests) {
    const auto limit = container.limits.find(resource);
    if (limit != container.limits.end() && request > limit->second)
      return fmt::format("{} requests more {} than its limit", subject, resource);
  }
  ResourceList most = container.requests;
  raise_to(most, container.limits);
  for (const LimitRange::Item* item : limits) {
    if (item->is_for_pod != is_whole_pod) continue;
    for (const auto& [resource, max] : item->max) {
      if (most.contains(resource) && most[resource] > max)
        return fmt::format("a LimitRange allows {} at most {} {}", subject, max.str(), resource);
    }
    for (const auto& [resource, min] : item->min) {
      const auto request = container.requests.find(resource);
      if (request != container.requests.end() && request->second < min)
        return fmt::format("a LimitRange wants {} to request at least {} {}", subject, min.str(), resource);
    }
  }
  return "";
}

std::string find_violation(const PodTemplate& pod, const ResourceList& requests, const Limits& limits) {
  for (const std::vector<Container>* containers : {&pod.init_containers, &pod.containers}) {
    for (const Container& container : *containers) {
      if (std::string violation = find_violation(container, limits, false); !violation.empty())
        return violation;
    }
  }
  if (std::string violation = pod.whole_pod ? find_violation(*pod.whole_pod, {}, true) : "";
      !violation.empty())
    return violation;
  return limits.empty() ? "" : find_violation(Container{.requests = requests}, limits, true);
}

/// Two pods with the same total can divide it differently among their containers, and are then not alike.
std::uint64_t fingerprint_of(const PodTemplate& pod) {
  std::string text = pod.distinguishing + pod.runtime_class;
  const auto append = [&](const ResourceList& list) {
    for (const auto& [resource, quantity] : list) text += fmt::format("{}={},", resource, quantity.nanos());
    text += ';';
  };
  for (const Container& container : pod.init_containers) append(container.requests);
  append(pod.overhead);
  for (const Container& container : pod.containers) append(container.requests);
  if (pod.whole_pod) append(pod.whole_pod->requests);
  for (const DeviceClaim& claim : pod.claims) text += claim.name + ';';
  return llvm::xxh3_64bits(text);
}

std::vector<DeviceBill> device_bills(const Workload& workload, const Policy& policy) {
  DevicePrices prices(policy);
  const Limits limits = limits_in(policy, workload.meta.namespace_name);
  std::vector<DeviceBill> bills;
  bills.reserve(workload.pod_sets.size());
  for (const PodSet& pod_set : workload.pod_sets) {
    bills.push_back(prices.bill_for(pod_set.pod.claims,
                                    pod_requests(with_defaults(pod_set.pod, limits, policy)),
                                    workload.meta.namespace_name));
  }
  return bills;
}

std::string refusal_by(KueueVersion version, const Workload& workload) {
  if (version < KueueVersion::V020)
    return std::ranges::contains(workload.pod_sets, 0, &PodSet::min_count)
               ? "a `minCount` of 0 needs Kueue 0.20"
               : "";
  return workload.doubles_on_upgrade ? "Kueue 0.20 refuses a RayService that is not elastic, unless "
                                       "`spec.upgradeStrategy.type` is `None`"
                                     : "";
}

std::optional<std::int32_t> built_in_priority(std::string_view name) {
  if (name == "system-cluster-critical") return 2'000'000'000;
  if (name == "system-node-critical") return 2'000'001'000;
  return std::nullopt;
}

}  // namespace

std::expected<ResolvedPriority, Reference> resolve_priority(const Workload& workload, const Policy& policy) {
  if (workload.priority) return ResolvedPriority{*workload.priority};
  if (const auto& name = workload.priority_class) {
    const PriorityClass* found = find_named(policy.priorities, name->value);
    if (!found) return std::unexpected(*name);
    return ResolvedPriority{.value = found->value, .workload_class = name->value};
  }
  // The webhook writes this class into the label, which wins over the pods' own.
  if (const PriorityClass* fallback = find_named(policy.priorities, "default");
      fallback != nullptr && policy.kueue_version >= KueueVersion::V020 && !workload.is_object)
    return ResolvedPriority{.value = fallback->value, .workload_class = fallback->meta.name};
  for (const PodSet& pod_set : workload.pod_sets) {
    const std::optional<Reference>& name = pod_set.pod.priority_class;
    if (!name) continue;
    const PriorityClass* found = find_named(policy.pod_priorities, name->value);
    const std::optional<std::int32_t> value = found ? found->value : built_in_priority(name->value);
    if (!value) return std::unexpected(*name);
    return ResolvedPriority{.value = *value, .pod_class = name->value};
  }
  ResolvedPriority lowest_default;
  for (const PriorityClass& candidate : policy.pod_priorities) {
    if (candidate.global_default &&
        (lowest_default.pod_class.empty() || candidate.value < lowest_default.value)) {
      lowest_default = {.value = candidate.value, .pod_class = candidate.meta.name};
    }
  }
  return lowest_default;
}

ResourceList pod_requests(const PodTemplate& pod, KueueVersion version) {
  ResourceList sidecars;
  ResourceList during_start;
  for (const Container& container : pod.init_containers) {
    ResourceList running = sidecars;
    add(running, container.requests);
    raise_to(during_start, running);
    if (container.sidecar) sidecars = std::move(running);
  }
  ResourceList total = std::move(sidecars);
  for (const Container& container : pod.containers) add(total, container.requests);
  raise_to(total, during_start);
  if (pod.whole_pod) {
    for (const auto& [resource, quantity] : pod.whole_pod->requests) {
      if (may_be_set_per_pod(resource))
        total[resource] = version >= KueueVersion::V020 ? std::max(quantity, total[resource]) : quantity;
    }
  }
  add(total, pod.overhead);
  return total;
}

void request_limits(Workload& workload) {
  const auto fill = [](Container& container) { fill_missing(container.requests, container.limits); };
  for (PodSet& pod_set : workload.pod_sets) {
    std::ranges::for_each(pod_set.pod.containers, fill);
    std::ranges::for_each(pod_set.pod.init_containers, fill);
  }
}

PodTemplate pod_as_created(PodTemplate pod, std::string_view namespace_name, const Policy& policy) {
  // Unlike Kueue 0.19, it turns limits into requests before it asks a LimitRange.
  return with_defaults(with_defaults(std::move(pod), {}, policy), limits_in(policy, namespace_name), policy);
}

WorkloadSpec to_spec(const Workload& workload, const Policy& policy) {
  DevicePrices prices(policy);
  return to_spec(workload, prices);
}

WorkloadSpec to_spec(const Workload& workload, DevicePrices& prices) {
  const Policy& policy = prices.policy();
  WorkloadSpec spec{.namespace_name = workload.meta.namespace_name,
                    .name = workload.meta.name,
                    .local_queue = workload.local_queue ? workload.local_queue->value : "",
                    .invalid = workload.unmodelled,
                    .labels = workload.meta.labels,
                    .max_seconds = workload.max_seconds};
  if (const auto priority = resolve_priority(workload, policy)) {
    spec.priority = priority->value;
  } else {
    spec.invalid = fmt::format("its priority class `{}` is not defined", priority.error().value);
  }

  if (spec.invalid.empty()) spec.invalid = refusal_by(policy.kueue_version, workload);

  const Limits limits = limits_in(policy, spec.namespace_name);
  for (const PodSet& pod_set : workload.pod_sets) {
    PodTemplate pod = with_defaults(pod_set.pod, limits, policy);
    const ResourceList on_node = pod_requests(pod, policy.kueue_version);
    ResourceList charged = charge_for(on_node, policy.configuration().excluded_prefixes,
                                      policy.configuration().transformations, policy.kueue_version);
    const DeviceBill devices = prices.bill_for(pod.claims, on_node, spec.namespace_name);
    for (const std::string& resource : devices.replaced) charged.erase(resource);
    add(charged, devices.charged);
    spec.are_devices_refused |= !devices.refusal.empty();
    if (spec.invalid.empty()) spec.invalid = devices.refusal;
    if (spec.invalid.empty()) spec.invalid = find_violation(pod, on_node, limits);
    spec.pod_sets.push_back(
        {.name = pod_set.name,
         .count = pod_set.count,
         .min_count = pod_set.min_count,
         .reclaimable = pod_set.reclaimable,
         .requests = to_amounts(charged),
         .node_requests = charged == on_node ? std::nullopt : std::optional(to_amounts(on_node)),
         .nodes = pod.nodes,
         .topology = pod_set.topology,
         .fingerprint = fingerprint_of(pod)});
  }
  return spec;
}

bool takes_devices(const Workload& workload, const Policy& policy) {
  return !std::ranges::all_of(device_bills(workload, policy), &DeviceBill::is_empty);
}

std::string why_unknown(const Workload& workload, const Policy& policy, bool is_whole_cluster) {
  if (!workload.unmodelled.empty()) return workload.unmodelled;
  for (const DeviceBill& bill : device_bills(workload, policy)) {
    if (!bill.doubt.empty()) return bill.doubt;
    if (bill.lacks_object && !is_whole_cluster) return "as far as the input goes, " + bill.refusal;
  }
  return "";
}

}  // namespace kueuec
