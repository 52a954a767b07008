#include "runtime/controller/api/conversion.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "tests/kube/control_plane.h"

namespace kueuec::controller {
namespace {

Value as(std::string_view version, std::string_view text) {
  Value object = testing::yaml(text);
  object.at("apiVersion") = "kueue.x-k8s.io/" + std::string(version);
  return object;
}

void check_converts(const Value& from, const Value& to) {
  const Value converted = convert(from, to["apiVersion"].text()).value();
  INFO(to_json(converted));
  CHECK(converted == to);
}

void check_both_ways(std::string_view older, std::string_view newer) {
  check_converts(as("v1beta1", older), as("v1beta2", newer));
  check_converts(as("v1beta2", newer), as("v1beta1", older));
}

TEST_CASE("a Workload is the same after a trip through v1beta1") {
  check_both_ways(R"(
    kind: Workload
    spec: {priorityClassName: high, priorityClassSource: scheduling.k8s.io/priorityclass}
    status:
      accumulatedPastExexcutionTimeSeconds: 5
      admission:
        podSetAssignments:
          - topologyAssignment: {levels: [rack], domains: [{values: [a], count: 1}, {values: [b], count: 2}]})",
                  R"(
    kind: Workload
    spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: high}}
    status:
      accumulatedPastExecutionTimeSeconds: 5
      admission:
        podSetAssignments:
          - topologyAssignment:
              levels: [rack]
              slices: [{domainCount: 2, valuesPerLevel: [{individual: {roots: [a, b]}}], podCounts: {individual: [1, 2]}}])");
}

TEST_CASE("queues and clusters change the names of their fields") {
  check_both_ways("{kind: ClusterQueue, spec: {cohort: a}}", "{kind: ClusterQueue, spec: {cohortName: a}}");
  check_both_ways("{kind: LocalQueue, status: {flavorUsage: [1]}}",
                  "{kind: LocalQueue, status: {flavorsUsage: [1]}}");
  check_both_ways("{kind: MultiKueueCluster, spec: {kubeConfig: {location: a}}}",
                  "{kind: MultiKueueCluster, spec: {clusterSource: {kubeConfig: {location: a}}}}");
  check_converts(
      as("v1beta1",
         "{kind: ClusterQueue, spec: {admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow}}}"),
      as("v1beta2", R"(
    kind: ClusterQueue
    spec: {admissionChecksStrategy: {admissionChecks: [{name: a}]}, flavorFungibility: {whenCanBorrow: MayStopSearch}})"));
  CHECK_FALSE(convert(as("v1beta2", "kind: Cohort"), "kueue.x-k8s.io/v9"));
}

}  // namespace
}  // namespace kueuec::controller
