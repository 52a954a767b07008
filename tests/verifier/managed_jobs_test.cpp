// Jobs that Kueue does not queue as their authors think, and settings that are not modelled.

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/job_manifests.h"
#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

std::string configured(std::string_view settings) {
  return fmt::format("---\n{{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, {}}}\n",
                     settings);
}

/// What `never-admitted` says of the job, or "none".
std::string fate_of_job(const std::string& objects, std::string_view more_policy = "") {
  const Verified verified(fmt::format("{}{}", team_policy, more_policy), objects);
  const verifier::Result* result = verified.find(Check::NeverAdmitted, "team/train");
  return result == nullptr ? "none" : fmt::format("{}: {}", spell(result->verdict()), result->message);
}

TEST_CASE("a job whose integration is off runs outside all quota") {
  const std::string job = job_set_of(1, "cpu: 1", 1, "cpu: 1");
  CHECK(fate_of_job(job).starts_with("proved"));
  CHECK(fate_of_job(job + configured("integrations: {frameworks: [jobset.x-k8s.io/jobset]}"))
            .starts_with("proved"));
  CHECK(fate_of_job(job + configured("integrations: {frameworks: [batch/job, kubeflow.org/mxjob]}")) ==
        "violated: workload `team/train` runs outside all quota: `integrations.frameworks` does not list "
        "`jobset.x-k8s.io/jobset`");
  CHECK(fate_of_job(job + configured("integrations: {externalFrameworks: [JobSet.v1alpha2.jobset.x-k8s.io]}"))
            .starts_with("proved"));
  // Kueue's default is batch Jobs alone. A block of the language says nothing that it does not state.
  CHECK(fate_of_job(job + configured("")).starts_with("violated"));
  CHECK(fate_of_job(job, "configuration { waitForPodsReady = { blockAdmission: true } }")
            .starts_with("proved"));
}

TEST_CASE("a Deployment needs the integration that reads its label") {
  const std::string job =
      job_manifest("apiVersion: apps/v1, kind: Deployment", "template: " + template_asking("cpu: 1"));
  CHECK(fate_of_job(job + configured("integrations: {frameworks: [deployment]}")).starts_with("proved"));
  CHECK(fate_of_job(job + configured("integrations: {frameworks: [pod]}")).contains("`deployment`"));
}

TEST_CASE("a job in a namespace that is not managed is never queued") {
  const std::string job =
      batch_job(1, "cpu: 1") + configured("managedJobsNamespaceSelector: {matchLabels: {managed: 'yes'}}");
  const auto labelled = [](std::string_view labels) {
    return fmt::format("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: team, labels: {}}}}}\n",
                       labels);
  };
  CHECK(fate_of_job(job).starts_with("proved"));
  CHECK(fate_of_job(job + labelled("{managed: 'yes'}")).starts_with("proved"));
  CHECK(fate_of_job(job + labelled("{}"))
            .contains("`managedJobsNamespaceSelector` leaves out namespace `team`"));
  CHECK(fate_of_job(batch_job(1, "cpu: 1") + configured("namespace: team")).contains("by default"));
}

TEST_CASE("a job that names no queue is passed over, queued by default, or suspended") {
  const std::string job = batch_job(99, "cpu: 1", "");
  const std::string default_queue =
      "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: "
      "team}, spec: {clusterQueue: team}}\n";
  CHECK(fate_of_job(job) == "none");
  CHECK(fate_of_job(job + default_queue).starts_with("violated: workload `team/train` is never admitted"));
  CHECK(fate_of_job(job + default_queue + configured("integrations: {frameworks: [pod]}")) == "none");
  CHECK(fate_of_job(job + default_queue + configured("managedJobsNamespaceSelector: {matchLabels: {a: b}}"))
            .contains("is never admitted"));
  CHECK(fate_of_job(job + configured("manageJobsWithoutQueueName: true")).contains("is suspended for ever"));
  CHECK(fate_of_job(job + configured("manageJobsWithoutQueueName: true, namespace: team")) == "none");
}

TEST_CASE("a job for the default queue is read by the JobKind that replaces its kind") {
  const std::string objects = R"(---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: team}, spec: {clusterQueue: team}}
---
{apiVersion: kueuec/v1, kind: JobKind, metadata: {name: own}, spec: {resource: {apiVersion: kubeflow.org/v1, kind: TFJob, plural: tfjobs},
  suspend: spec.suspend, podSets: [{template: spec.pod}], active: {at: status.active}}}
)";
  CHECK(fate_of_job(objects + job_manifest("apiVersion: kubeflow.org/v1, kind: TFJob",
                                           "pod: " + template_asking("cpu: 99"), ""))
            .starts_with("violated"));
}

TEST_CASE("OpenShift's settings are read as the Configuration that its operator writes") {
  const std::string settings = R"(---
{apiVersion: kueue.openshift.io/v1, kind: Kueue, metadata: {name: cluster}, spec: {config: {
  integrations: {frameworks: [BatchJob, PyTorchJob]}, preemption: {preemptionPolicy: FairSharing}}}}
)";
  CHECK(Verified(team_policy, settings).policy().configuration().fair_strategies.size() == 2);
  CHECK(Verified(team_policy, settings + configured("")).policy().configuration().fair_strategies.empty());
  CHECK(fate_of_job(settings + batch_job(1, "cpu: 1")).starts_with("proved"));
  CHECK(fate_of_job(settings + job_set_of(1, "cpu: 1", 1, "cpu: 1")).contains("does not list"));
  CHECK(fate_of_job(settings + batch_job(1, "cpu: 1") +
                    "---\n{apiVersion: v1, kind: Namespace, metadata: {name: team}}")
            .contains("leaves out"));
}

TEST_CASE("a job that is charged nothing is a finding, unless its pods are counted") {
  CHECK(Verified(team_policy, batch_job(4, "")).answer(Check::OverCommit, "team/train") ==
        "violated warning");
  CHECK(Verified(team_policy, batch_job(4, "cpu: 1m")).find(Check::OverCommit, "team/train") == nullptr);
  CHECK(Verified(R"(flavor f; queue team { namespaces = ["team"]; quota f { pods = 8 } })", batch_job(4, ""))
            .find(Check::OverCommit, "team/train") == nullptr);
}

TEST_CASE("nothing is proved under what a later Kueue adds") {
  const auto with_queue = [](std::string_view metadata, std::string_view status) {
    return fmt::format(R"(---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {{name: hero, {}}}, spec: {{namespaceSelector: {{}}, cohortName: all}}, status: {{{}}}}}
)",
                       metadata, status);
  };
  const auto verdict_under = [](const std::string& objects) {
    return Verified(R"(flavor f
      cohort all { queue team { namespaces = ["team"]; quota f { cpu = 4 } } })",
                    objects)
        .result(Check::NeverAdmitted, "team")
        .verdict();
  };
  using enum verifier::Verdict;
  CHECK(verdict_under(with_queue("", "")) == Proved);
  CHECK(verdict_under(with_queue("", "effectiveQuotas: {resourceGroups: []}")) == Unknown);
  CHECK(verdict_under(with_queue("annotations: {kueue.x-k8s.io/preemption-config-name: any}", "")) ==
        Unknown);
  CHECK(verdict_under(configured("featureGates: {DynamicQuotaOrchestration: true}")) == Unknown);
  CHECK(verdict_under(configured("featureGates: {LendingLimit: false}")) == Unknown);
  CHECK(verdict_under(configured("featureGates: {ConfigurablePreemptions: false, LocalQueueMetrics: true}, "
                                 "waitForPodsReady: {unscheduledTimeout: 2m}")) == Proved);
}

TEST_CASE("starvation by jobs that were made up is no finding until it is asked about") {
  CHECK_FALSE(Verified(team_policy).result(Check::Starvation, "team").is_finding());
  CHECK(Verified(team_policy).answer(Check::Starvation, "team") == "violated note");
  CHECK(Verified(team_policy, "", {.checks = {Check::Starvation}})
            .result(Check::Starvation, "team")
            .is_finding());
}

}  // namespace
}  // namespace kueuec::testing
