// A SparkApplication is charged what Spark will request for its pods.

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/jobs/job_documents.h"
#include "compiler/jobs/requests.h"
#include "tests/support/yaml.h"

namespace kueuec::testing {
namespace {

/// Each pod set with its count and its requests, or else why there is none. `spec` is the inside of a map.
std::string spark_charge(std::string_view spec) {
  JobDocuments jobs(JobDocuments::Unlabelled::Keep);
  jobs.add(
      yaml(fmt::format("{{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: "
                       "{{name: s}}, spec: {{{}}}}}",
                       spec)));
  Diagnostics diagnostics;
  const std::vector<Workload> workloads = jobs.read(diagnostics);
  if (diagnostics.has_errors()) return diagnostics.all().front().message;
  std::string said = workloads.at(0).unmodelled;
  for (const PodSetSpec& pod_set : to_spec(workloads.at(0), Policy()).pod_sets) {
    said += fmt::format("{}{} {}", said.empty() ? "" : "; ", pod_set.count, pod_set.name);
    for (const auto& [resource, amount] : pod_set.requests) said += " " + show_amount(amount, resource);
  }
  return said;
}

TEST_CASE("Spark's pods have its defaults, and memory beside the heap") {
  CHECK(spark_charge("driver: {}, executor: {}") == "1 driver 1 1408Mi; 1 executor 1 1408Mi");
  CHECK(spark_charge("driver: {cores: 2, memory: 512m}, executor: {instances: 3, cores: 4, coreRequest: "
                     "3500m, memory: 10g}") == "1 driver 2 896Mi; 3 executor 3500m 11Gi");
  CHECK(
      spark_charge("type: Python, driver: {memory: 10G, memoryOverhead: '2048'}, executor: {memory: 10gb}") ==
      "1 driver 1 12Gi; 1 executor 1 14Gi");
}

TEST_CASE("a SparkApplication's fields win over its sparkConf") {
  CHECK(spark_charge(R"(driver: {}, executor: {cores: 2}, sparkConf: {
      spark.executor.instances: "5", spark.executor.cores: "8", spark.executor.memory: 2g, spark.executor.memoryOverhead: 1g,
      spark.memory.offHeap.enabled: "true", spark.memory.offHeap.size: 1g})") ==
        "1 driver 1 1408Mi; 5 executor 2 4Gi");
}

TEST_CASE("a SparkApplication's GPUs and sidecars are charged") {
  CHECK(spark_charge(R"(driver: {sidecars: [{name: log, resources: {requests: {cpu: 100m}}}]},
      executor: {gpu: {name: nvidia.com/gpu, quantity: 2}})") ==
        "1 driver 1100m 1408Mi; 1 executor 1 1408Mi 2");
}

TEST_CASE("a SparkApplication whose pods cannot be counted says why") {
  CHECK(spark_charge("driver: {}, executor: {}, dynamicAllocation: {enabled: true}")
            .contains("dynamic allocation"));
  CHECK(spark_charge("driver: {}, executor: {}, sparkConf: {spark.dynamicAllocation.enabled: 'True'}")
            .contains("dynamic allocation"));
  CHECK(spark_charge("driver: {}, executor: {}, mode: client").contains("`cluster` mode"));
  CHECK(spark_charge("driver: {memory: 4Gi}, executor: {}").contains("like `512m` or `4g`"));
  CHECK(spark_charge("driver: {}").contains("executor"));
}

}  // namespace
}  // namespace kueuec::testing
