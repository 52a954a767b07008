#pragma once

// The kinds and the names that the controller shares with Kueue.

#include <string_view>

#include "runtime/kube/object.h"

namespace kueuec::controller::api {

inline constexpr std::string_view kueue_group = "kueue.x-k8s.io";

constexpr kube::Resource kueue_resource(std::string_view plural, std::string_view kind) {
  return {kueue_group, "v1beta2", plural, kind};
}

inline constexpr auto workloads = kueue_resource("workloads", "Workload");
inline constexpr auto cluster_queues = kueue_resource("clusterqueues", "ClusterQueue");
inline constexpr auto local_queues = kueue_resource("localqueues", "LocalQueue");
inline constexpr auto cohorts = kueue_resource("cohorts", "Cohort");
inline constexpr auto flavors = kueue_resource("resourceflavors", "ResourceFlavor");
inline constexpr auto priorities = kueue_resource("workloadpriorityclasses", "WorkloadPriorityClass");
inline constexpr auto checks = kueue_resource("admissionchecks", "AdmissionCheck");
inline constexpr auto topologies = kueue_resource("topologies", "Topology");

inline constexpr kube::Resource namespaces{"", "v1", "namespaces", "Namespace"};
inline constexpr kube::Resource limit_ranges{"", "v1", "limitranges", "LimitRange"};
inline constexpr kube::Resource pod_priorities{"scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass"};
inline constexpr kube::Resource runtime_classes{"node.k8s.io", "v1", "runtimeclasses", "RuntimeClass"};

/// The LocalQueue of a job that names none.
inline constexpr std::string_view default_local_queue = "default";

// On jobs.

inline constexpr std::string_view prebuilt_workload_key = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr std::string_view elastic_annotation = "kueue.x-k8s.io/elastic-job";
inline constexpr std::string_view gate_annotation = "kueue.x-k8s.io/admission-gated-by";
inline constexpr std::string_view provisioning_prefix = "provreq.kueue.x-k8s.io/";

// On Workloads.
inline constexpr std::string_view job_uid_label = "kueue.x-k8s.io/job-uid";
inline constexpr std::string_view in_use_finalizer = "kueue.x-k8s.io/resource-in-use";

// On the pod templates of a job that was started.
inline constexpr std::string_view workload_annotation = "kueue.x-k8s.io/workload";
inline constexpr std::string_view pod_set_label = "kueue.x-k8s.io/podset";
inline constexpr std::string_view local_queue_label = "kueue.x-k8s.io/local-queue-name";
inline constexpr std::string_view cluster_queue_label = "kueue.x-k8s.io/cluster-queue-name";

}  // namespace kueuec::controller::api
