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

constexpr std::string_view gate_clause = "feature gate `";

}  // namespace

std::vector<Reference> read_unmodelled_gates(const Field& field) {
  std::vector<Reference> changed;
  for (const Field& gate : field.entries()) {
    const std::optional<bool> is_on = gate.boolean();
    if (!is_on || std::ranges::contains(other_gates, gate.name())) continue;
    const bool is_modelled_on = std::ranges::contains(gates_on, gate.name());
    const bool is_known = is_modelled_on || std::ranges::contains(gates_off, gate.name());
    // What a later Kueue adds is absent from ours, which is the same as off.
    if (*is_on == is_modelled_on) continue;
    changed.push_back(
        {fmt::format("{}{}` is {}", gate_clause, gate.name(), *is_on ? "on" : "off"), gate.key_span()});
    field.diagnostics()
        .warning(Code::Unsupported, gate.key_span(),
                 changed.back().value +
                     (is_known ? ", which changes Kueue's decisions" : ", and Kueue 0.19 does not have it"))
        .with_help(
            "kueuec decides as Kueue does with its default gates, so nothing is proved under this "
            "Configuration");
  }
  return changed;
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
