#include "runtime/controller/config/settings.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/kueue/configuration.h"
#include "tests/kube/control_plane.h"

namespace kueuec::controller {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string file_of(std::string_view body, std::string_view version = "v1beta2") {
  return fmt::format("apiVersion: config.kueue.x-k8s.io/{}\nkind: Configuration\n{}", version, body);
}

Settings settings_of(std::string_view body, std::string_view version = "v1beta2") {
  return read_settings("file", file_of(body, version)).value();
}

TEST_CASE("waiting for pods is on by default in v1beta2, and off in v1beta1") {
  CHECK(settings_of("").readiness->timeout == 1800);
  CHECK_FALSE(settings_of("featureGates: {DisableWaitForPodsReady: true}").readiness);
  CHECK_FALSE(settings_of("waitForPodsReady: {timeout: 1m}", "v1beta1").readiness);
  const Settings old = settings_of("waitForPodsReady: {enable: true, timeout: 1m}", "v1beta1");
  CHECK(old.readiness->recovery_timeout == 60);
  CHECK(old.configuration->block_admission);
  CHECK_FALSE(settings_of("waitForPodsReady: {recoveryTimeout: 0s}").readiness->recovery_timeout);
}

TEST_CASE("a Configuration is found in its ConfigMap, and what we do not do is listed") {
  Value config_map = testing::yaml("{apiVersion: v1, kind: ConfigMap}");
  config_map.at("data").at("controller_manager_config.yaml") = file_of(
      "integrations: {frameworks: [batch/job, sparkoperator.k8s.io/sparkapplication], externalFrameworks: "
      "[PipelineRun.v1.tekton.dev]}\n"
      "multiKueue: {origin: a, clusterProfile: {}}\nfeatureGates: {PriorityBoost: true}");
  const Settings settings = read_settings("file", to_json(config_map)).value();
  CHECK(settings.external_frameworks == std::vector<std::string>{"tekton.dev/pipelinerun"});
  CHECK(settings.unsupported.size() == 2);
  CHECK(settings.dispatch.origin == "a");
}

TEST_CASE("a kind whose pods are gated brings Pods with it, and a JobKind adds its own") {
  const Settings settings = settings_of(R"(integrations: {frameworks: [statefulset]}
---
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: example.com/render}
spec:
  resource: {apiVersion: example.com/v1, kind: Render, plural: renders}
  suspend: spec.paused
  podSets: [{template: spec.template}]
  active: {at: status.running})");
  CHECK(settings.kind_named(pod_framework) != nullptr);
  CHECK_FALSE(settings.queues_plain_pods);
  CHECK(settings.kind_named(batch_job_framework) == nullptr);
  CHECK(settings.kind_of(testing::yaml("{apiVersion: example.com/v1, kind: Render}")) != nullptr);
  CHECK(settings.unsupported.empty());
}

TEST_CASE("by default there is an election, and Jobs and the kinds of CRDs are queued") {
  const Settings settings = settings_of("leaderElection: {resourceName: other}");
  CHECK(settings.elects_leader);
  CHECK_FALSE(settings_of("leaderElection: {leaderElect: false}").elects_leader);
  for (const std::string_view framework : kueue_frameworks) {
    CAPTURE(framework);
    CHECK((settings.kind_named(framework) == nullptr) ==
          (framework == "deployment" || framework == "statefulset"));
  }
  CHECK_FALSE(settings.queues_plain_pods);
}

TEST_CASE("every framework that Kueue has is built in") {
  for (const std::string_view framework : kueue_frameworks) {
    CAPTURE(framework);
    CHECK(settings_of(fmt::format("integrations: {{frameworks: [{}]}}", framework)).kind_named(framework) !=
          nullptr);
  }
}

TEST_CASE("a JobKind takes the place of a built-in kind, and not of another JobKind") {
  const std::string enabled = "integrations: {frameworks: [sparkoperator.k8s.io/sparkapplication]}";
  const std::string own = R"(
---
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: sparkoperator.k8s.io/sparkapplication}
spec:
  resource: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, plural: sparkapplications}
  suspend: spec.paused
  podSets: [{template: spec.driver.template}]
  active: {at: status.running})";
  const Settings settings = settings_of(enabled + own);
  REQUIRE(settings.kinds.size() == 1);
  CHECK(settings.kinds.front()->is_suspended(testing::yaml("spec: {paused: true}")));
  CHECK_THAT(read_settings("file", file_of(enabled + own + own)).error(),
             ContainsSubstring("described twice"));
}

TEST_CASE("a bad Configuration is refused at its line") {
  const auto refusal_of = [](std::string_view body) {
    return read_settings("file", file_of(body)).error_or("accepted");
  };
  CHECK_THAT(refusal_of("waitForPodsReady: {timeout: -1s}"),
             ContainsSubstring("file:3: `timeout` cannot be negative"));
  CHECK_THAT(refusal_of("objectRetentionPolicies: {workloads: {afterFinish: 1h}}"),
             ContainsSubstring("afterFinish"));
  CHECK_THAT(refusal_of("leaderElection: {leaseDuration: 5s}"), ContainsSubstring("below `leaseDuration`"));
  CHECK_THAT(refusal_of("integrations: {externalFrameworks: [PipelineRun]}"),
             ContainsSubstring("must be like"));
  CHECK_THAT(read_settings("file", "a: b").error(), ContainsSubstring("must hold one Configuration"));
}

}  // namespace
}  // namespace kueuec::controller
