#pragma once

#include <span>
#include <string_view>

#include "compiler/jobs/pod_sets.h"
#include "compiler/policy/workload.h"

namespace kueuec {

inline constexpr std::string_view queue_name_label = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view min_parallelism_annotation = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view max_time_label = "kueue.x-k8s.io/max-exec-time-seconds";
inline constexpr std::string_view elastic_annotation = "kueue.x-k8s.io/elastic-job";
inline constexpr std::string_view required_topology_annotation = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view preferred_topology_annotation = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view any_topology_annotation = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view pod_set_group_annotation = "kueue.x-k8s.io/podset-group-name";

/// Whether it may change its size while it runs.
bool is_elastic(const KindDescription& kind, const Value& job);

/// What a job's labels say. The result has no pod sets, and no `local_queue` without that label.
Workload read_job_labels(const Field& job);

/// What a job with these pod sets asks for.
Workload read_job(const KindDescription& kind, const Field& job, std::span<const FoundPodSet> pod_sets);

/// `default` if it names none.
std::string_view namespace_of_manifest(const Value& object);

}  // namespace kueuec
