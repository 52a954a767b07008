// Kueue's versions.

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

struct Versioned : Folder {
  void configure(std::string_view settings, std::string_view api = "v1beta2") const {
    write("config.yaml",
          fmt::format("{{apiVersion: config.kueue.x-k8s.io/{}, kind: Configuration, {}}}", api, settings));
  }

  void submit(std::string_view resources) const {
    write("job.yaml", fmt::format(R"(apiVersion: batch/v1
kind: Job
metadata: {{name: new, namespace: a, labels: {{kueue.x-k8s.io/queue-name: a}}}}
spec: {{template: {{spec: {{containers: [{{name: c, resources: {}}}]}}}}}}
)",
                                  resources));
  }

  std::string explained(std::string_view version) const {
    return run(fmt::format("kueuec explain policy.kq config.yaml --job job.yaml --kueue-version {}", version))
        .output;
  }
};

TEST_CASE_METHOD(Versioned, "the version is 0.19 unless the input needs a later one, and is said") {
  CHECK(run("kueuec verify policy.kq").output.contains("Kueue v0.19.2"));
  CHECK(run("kueuec verify policy.kq --kueue-version v0.20.1").output.contains("Kueue 0.20"));
  configure("waitForPodsReady: {timeout: 5m, unscheduledTimeout: 1m}");
  CHECK(run("kueuec verify policy.kq config.yaml").output.contains("Kueue 0.20"));
  CHECK(run("kueuec verify policy.kq config.yaml --kueue-version 0.19")
            .messages.contains("Kueue 0.19 has no `unscheduledTimeout`"));
  CHECK(run("kueuec verify policy.kq --kueue-version 0.21").status == 2);
}

TEST_CASE_METHOD(Versioned, "a version refuses an API that it does not serve") {
  configure("manageJobsWithoutQueueName: false", "v1beta1");
  CHECK(run("kueuec verify policy.kq config.yaml --kueue-version 0.14").status == 0);
  CHECK(run("kueuec verify policy.kq config.yaml --kueue-version 0.20")
            .messages.contains("the last version that has it is 0.19"));
  configure("manageJobsWithoutQueueName: false");
  CHECK(run("kueuec verify policy.kq config.yaml --kueue-version 0.14")
            .messages.contains("the first version that has it is 0.15"));
}

TEST_CASE_METHOD(Versioned, "a table and a trace record their version") {
  REQUIRE(run("kueuec compile policy.kq --kueue-version 0.20 -o table").status == 0);
  CHECK(run("kueuec verify table").output.contains("Kueue 0.20"));
  REQUIRE(run("kueuec verify table --traces traces").status == 0);
  CHECK(run("grep -L 'kueueVersion.*0.20' traces/*").output.empty());
  CHECK(run("kueuec replay traces/*").status == 0);
  CHECK(run(fmt::format("kueuec verify {}", source_path("tests/compiler/format-1.table").string()))
            .output.contains("Kueue v0.19.2"));
}

TEST_CASE_METHOD(Versioned, "a gate is in doubt where it is not as the version has it") {
  configure("featureGates: {RecomputeAssignmentUponPreemptionTargetsOverlap: false}");
  const auto is_in_doubt = [&](std::string_view version) {
    return run(fmt::format("kueuec verify policy.kq config.yaml --check preemption-cycle --kueue-version {}",
                           version))
               .status == 3;
  };
  CHECK_FALSE(is_in_doubt("0.19"));
  CHECK(is_in_doubt("0.20"));
}

TEST_CASE_METHOD(Versioned, "what an earlier version decided otherwise is unknown") {
  write("more.kq", "flavor g\nextend queue a { quota g { cpu = 1; memory = 1Gi } }\n");
  const std::string verify = "kueuec verify policy.kq more.kq --check preemption-cycle --kueue-version ";
  CHECK(run(verify + "0.18").status == 0);
  CHECK(
      run(verify + "0.17").output.contains("what Kueue 0.17 does with a choice of flavors is not modelled"));
}

TEST_CASE_METHOD(Versioned, "0.20 charges a limit before a LimitRange's default") {
  write("config.yaml",
        "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: a}, spec: {limits: [{type: "
        "Container, defaultRequest: {cpu: 1}}]}}");
  submit("{limits: {cpu: 3}}");
  CHECK(explained("0.19").contains("(1 cpu, "));
  CHECK(explained("0.20").contains("(3 cpu, "));
  CHECK(run("kueuec verify policy.kq config.yaml job.yaml")
            .output.contains("is charged a LimitRange's default of 1 cpu"));
}

TEST_CASE_METHOD(Versioned, "0.20 transforms a resource before it excludes it") {
  configure(
      "resources: {excludeResourcePrefixes: [example.com], transformations: [{input: example.com/seat, "
      "strategy: Replace, outputs: {cpu: 2}}]}");
  submit("{limits: {cpu: 1, example.com/seat: 1}}");
  CHECK(explained("0.19").contains("(1 cpu, "));
  CHECK(explained("0.20").contains("(3 cpu, "));
}

TEST_CASE_METHOD(Versioned, "0.20 gives a job the priority class `default`") {
  write("config.yaml",
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: default}, value: "
        "7}");
  submit("{requests: {cpu: 1}}");
  CHECK(explained("0.19").contains("priority 0"));
  CHECK(explained("0.20").contains("priority 7"));
}

}  // namespace
}  // namespace kueuec::testing
