#include "compiler/kueue/feature_gates.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

// The gates of Kueue 0.14 to 0.19. These change what is admitted or preempted, and are modelled as on, or as
// off.
constexpr auto gates_on = spelled_as(
    "AdmissionFairSharing", "ConfigurableResourceTransformations", "FairSharingPreemptWithinNominal",
    "FairSharingPrioritizeNonBorrowing", "FlavorFungibility", "FlavorFungibilityPreserveScanProgress",
    "HierarchicalCohorts", "KueueDRAIntegration", "KueueDRAIntegrationExtendedResource",
    "KueueDRAIntegrationPartitionableDevices", "LendingLimit", "LocalQueueDefaulting",
    "ManagedJobsNamespaceSelector", "ManagedJobsNamespaceSelectorAlwaysRespected", "PartialAdmission",
    "PrioritySortingWithinCohort", "QuotaCheckStrategy", "ReclaimablePods", "SchedulingEquivalenceHashing",
    "TASHandleOverlappingFlavors", "TASMultiLayerTopology", "TASProfileMixed",
    "TASRecomputeAssignmentWithinSchedulingCycle", "TopologyAwareScheduling");
constexpr auto gates_off =
    spelled_as("ConcurrentAdmission", "FlavorFungibilityImplicitPreferenceDefault",
               "KueueDRAIntegrationConsumableCapacity", "MultiKueueManagerQuotaAutomation",
               "MultiKueueOrchestratedPreemption", "PrioritizePreemptorWorkloads", "PriorityBoost",
               "RecomputeAssignmentUponPreemptionTargetsOverlap", "SchedulerLibraryIntegration",
               "SchedulerTimestampPreemptionBuffer", "TASBalancedPlacement", "TASProfileLeastFreeCapacity",
               "TASRespectNodeAffinityPreferred", "WorkloadPriorityClassDefaulting");
// These do not.
constexpr auto other_gates = spelled_as(
    "AdmissionGatedBy", "AssignQueueLabelsForPods", "CleanupProvisioningRequestsOnEviction",
    "CustomMetricLabels", "DRAExtendedResources", "DeferRayServiceFinalizationForRedisCleanup",
    "DisableWaitForPodsReady", "DynamicResourceAllocation", "ElasticJobsViaWorkloadSlices",
    "ElasticJobsViaWorkloadSlicesWithTAS", "ExposeFlavorsInLocalQueue", "FailureRecoveryPolicy",
    "FastQuotaReleaseInPodIntegration", "FinishOrphanedWorkloads", "KueueDRARejectWorkloadsWhenDRADisabled",
    "LWSImmutableGroupSize", "LocalQueueMetrics", "MetricForWorkloadCreationLatency", "MetricsForCohorts",
    "MultiKueue", "MultiKueueAdaptersForCustomJobs", "MultiKueueAllowInsecureKubeconfigs",
    "MultiKueueBatchJobWithManagedBy", "MultiKueueClusterProfile", "MultiKueueIncrementalDispatcherConfig",
    "MultiKueueIncrementalDispatcherRespectConfigOrder", "MultiKueueKubeConfigPathValidation",
    "MultiKueueRedoAdmissionOnEvictionInWorker", "MultiKueueRemoteSpecSync",
    "MultiKueueWaitForWorkloadAdmitted", "ObjectRetentionPolicies", "PodIntegrationValidateGroupOwner",
    "PropagateBatchJobLabelsToWorkload", "ProvisioningACC", "RejectUpdatesToCQWithInvalidOnFlavors",
    "RemoveFinalizersWithStrictPatch", "SanitizePodSets", "SchedulerLongRequeueInterval",
    "ShortWorkloadNames", "SkipAncestorCheckForDeletedWorkloads", "SkipFinalizersForPodsSuspendedByParent",
    "SkipReassignmentForPodOwnedWorkloads", "SparkApplicationIntegration",
    "TASAssignmentsEncodingByHostnamePrefix", "TASCacheNodeMatchResults", "TASCacheTopologyTree",
    "TASCachingRemainingResources", "TASFailedNodeReplacement", "TASFailedNodeReplacementFailFast",
    "TASReplaceNodeDueToNotReadyOverFixedTime", "TASReplaceNodeOnNodeTaints",
    "TASReplaceNodeOnPodTermination", "TASValidateWorkloadSliceSize", "TLSOptions",
    "UnadmittedWorkloadsExplicitStatus", "UnadmittedWorkloadsObservability", "ValidateRayAndSparkJobUpdates",
    "VectorizedResourceRequests", "VisibilityOnDemand", "WorkloadIdentifierAnnotations",
    "WorkloadRequestUseMergePatch", "WorkloadValidateResourcesAreNonNegative",
    "WorkloadValidationForPodSetMetadata");

// What 0.20 has changed.
constexpr auto gates_turned_on =
    spelled_as("MultiKueueOrchestratedPreemption", "RecomputeAssignmentUponPreemptionTargetsOverlap",
               "WorkloadPriorityClassDefaulting");
constexpr auto new_gates_on =
    spelled_as("AdmissionFairSharingAnchorAtQuotaReservation", "PodGroupSchedulingShapeOrdering",
               "RayServiceValidateUpgradeStrategy", "SchedulingEquivalenceHashingIgnorePodSetName",
               "TASGroupedPodSetSlicing", "TASLeaderPodSetFeasibility", "TASNodeFeasibilityForAllLevels",
               "TASPartialSlices");
constexpr auto new_gates_off = spelled_as(
    "ElasticJobsViaWorkloadSlicesFlavorChangeFromZero",
    "ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", "FairSharingReevaluatePreemptionCandidates",
    "FairSharingRefill", "KueueDRADeviceFeasibility", "KueueDRAIntegrationDeviceTaints",
    "KueueDRAIntegrationPrioritizedList", "TASTopologySpreading",
    // Its status can be written at any time, and is seldom in a repository.
    "DynamicQuotaOrchestration");
constexpr auto other_new_gates = spelled_as(
    // It changes nothing until a queue names a PreemptionConfig.
    "ConfigurablePreemptions", "DeploymentJobUIDLabel", "ElasticJobsViaWorkloadSlicesForProvisioningRequests",
    "EnforceProvisioningPodTemplateContents", "FinalizeTerminatingPodGroups",
    "HighMaxParallelismWithinReconcile", "MultiKueueBatchJobClearingTTLSecondsAfterFinishedOnWorkerCluster",
    "MultiKueueRayInTreeAutoscaling", "MultiKueueReuseClientConnectionConfigForWorkers",
    "PodIntegrationCountSucceededPodsAsReady", "ReservedResourceNameValidation", "SkipChildJobSuspension",
    "TASRejectFalseUnconstrainedTopology", "TASReplaceMultipleFailedNodes", "WaitForPodsReadyMaxNotReady",
    "WaitForPodsReadyUnscheduledTimeout", "WorkloadLevelWaitForPodsReady");
constexpr auto removed_gates =
    spelled_as("HierarchicalCohorts", "MultiKueueAllowInsecureKubeconfigs",
               "MultiKueueRedoAdmissionOnEvictionInWorker", "MultiKueueWaitForWorkloadAdmitted",
               "ObjectRetentionPolicies", "PropagateBatchJobLabelsToWorkload", "SchedulerLongRequeueInterval",
               "SchedulerTimestampPreemptionBuffer", "SkipFinalizersForPodsSuspendedByParent");

constexpr std::string_view gate_clause = "feature gate `";

bool is_in(std::string_view gate, const auto&... lists) {
  return (std::ranges::contains(lists, gate) || ...);
}

}  // namespace

std::map<std::string, Spanned<bool>> read_feature_gates(const Field& field, VersionRange& range) {
  std::map<std::string, Spanned<bool>> gates;
  for (const Field& gate : field.entries()) {
    if (const std::optional<bool> is_on = gate.boolean())
      gates[std::string(gate.name())] = {*is_on, gate.key_span()};
    // Kueue does not start with a gate that it lacks.
    const Reference reason{fmt::format("{}{}`", gate_clause, gate.name()), gate.key_span()};
    if (is_in(gate.name(), new_gates_on, new_gates_off, other_new_gates))
      range.start_at({KueueVersion::V020, reason});
    if (is_in(gate.name(), removed_gates)) range.end_at({KueueVersion::V019, reason});
  }
  return gates;
}

void judge_feature_gates(Configuration& configuration, KueueVersion version, Diagnostics& diagnostics) {
  for (const auto& [gate, setting] : std::exchange(configuration.gates, {})) {
    const bool is_modelled_on = is_in(gate, gates_on, new_gates_on) ||
                                (version >= KueueVersion::V020 && is_in(gate, gates_turned_on));
    // What a later Kueue adds is absent from ours, which is the same as off.
    if (is_in(gate, other_gates, other_new_gates) || setting.value == is_modelled_on) continue;
    const std::string clause = fmt::format("{}{}` is {}", gate_clause, gate, setting.value ? "on" : "off");
    configuration.unmodelled.push_back({clause, setting.span});
    const bool is_known = is_modelled_on || is_in(gate, gates_off, new_gates_off);
    diagnostics
        .warning(Code::Unsupported, setting.span,
                 clause + (is_known ? ", which changes Kueue's decisions"
                                    : ", and Kueue 0.14 to 0.20 do not have it"))
        .with_help(
            "kueuec decides as Kueue does with its default gates, so nothing is proved under this "
            "Configuration");
  }
}

Value write_feature_gates(std::span<const Reference> unmodelled) {
  Value gates;
  for (const Reference& setting : unmodelled) {
    if (llvm::StringRef clause = setting.value; clause.consume_front(gate_clause))
      gates.at(clause.split('`').first) = clause.ends_with("on");
  }
  return gates;
}

}  // namespace kueuec
