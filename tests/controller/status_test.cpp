// What people and other programs are told: status, finalizers, events, metrics and logs.

#include <csignal>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/quantity.h"
#include "compiler/base/time.h"
#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr std::string_view fair_sharing =
    "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare]}\n";

TEST_CASE("queues and cohorts show their workloads, their usage and their shares") {
  Lab lab;
  lab.create(api::cohorts, "@-team", "spec: {parentName: @}");
  lab.add_queue("main", 1, "{cohortName: @-team}");
  lab.add_queue("idle", 3, "{cohortName: @}");
  lab.start({.configuration = std::string(fair_sharing)});
  lab.submit({"running", 3});
  lab.submit({"waiting", 2});
  const auto status_of = [&](const kube::Resource& kind, std::string_view name) {
    return lab.get(kind, name)["status"];
  };
  AWAIT(lab, status_of(api::cluster_queues, "@-main")["pendingWorkloads"] == 1 &&
                 status_of(api::cluster_queues, "@-main")["admittedWorkloads"] == 1);

  const Value queue = lab.get(api::cluster_queues, "@-main");
  CHECK(condition_of(queue, "Active") == "True/Ready");
  CHECK(queue["status"]["reservingWorkloads"] == 1);
  CHECK(queue["status"]["flavorsUsage"] ==
        yaml(lab.expand("[{name: @, resources: [{name: cpu, total: '3', borrowed: '2'}]}]")));
  CHECK(queue["status"]["flavorsReservation"] == queue["status"]["flavorsUsage"]);
  CHECK(queue["status"]["fairSharing"]["weightedShare"] == 500);
  AWAIT(lab, status_of(api::cohorts, "@-team")["fairSharing"]["weightedShare"] == 500);
  AWAIT(lab, status_of(api::local_queues, "main")["pendingWorkloads"] == 1 &&
                 status_of(api::local_queues, "main")["flavorsUsage"] ==
                     yaml(lab.expand("[{name: @, resources: [{name: cpu, total: '3'}]}]")));

  lab.end_pods("running");
  AWAIT(lab, status_of(api::cluster_queues, "@-main")["pendingWorkloads"] == 0 &&
                 status_of(api::cohorts, "@-team")["fairSharing"]["weightedShare"] == 250);
}

TEST_CASE("a queue that admits nothing says why") {
  Lab lab;
  lab.add_queue("main", 1, "{admissionChecksStrategy: {admissionChecks: [{name: @}]}}");
  lab.create(api::local_queues, "lost", "spec: {clusterQueue: @-absent}");
  lab.start();
  const auto activity_of = [&](const kube::Resource& kind, std::string_view name) {
    return condition_of(lab.get(kind, name), "Active");
  };
  AWAIT(lab, activity_of(api::cluster_queues, "@-main") == "False/AdmissionCheckNotFound");
  AWAIT(lab, activity_of(api::local_queues, "main") == "False/ClusterQueueIsInactive");
  AWAIT(lab, activity_of(api::local_queues, "lost") == "False/ClusterQueueDoesNotExist");
  lab.patch(api::cluster_queues, "@-main", "spec: {stopPolicy: Hold}");
  lab.patch(api::local_queues, "main", "spec: {stopPolicy: Hold}");
  AWAIT(lab, activity_of(api::cluster_queues, "@-main") == "False/Stopped" &&
                 activity_of(api::local_queues, "main") == "False/Stopped");
}

TEST_CASE("a deleted queue stays until its Jobs have ended, and a deleted flavor until no queue names it") {
  Lab lab;
  lab.add_queue("main", 2);
  lab.create(api::cohorts, "@", R"(
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: @, resources: [{name: cpu, nominalQuota: 1}]}]}]})");
  lab.start();
  lab.submit({"job", 1});
  AWAIT(lab, lab.runs("job", 1) &&
                 kube::has_finalizer(lab.get(api::cluster_queues, "@-main"), api::in_use_finalizer) &&
                 kube::has_finalizer(lab.get(api::flavors, "@"), api::in_use_finalizer));

  lab.remove(api::flavors, "@");
  lab.remove(api::cluster_queues, "@-main");
  AWAIT(lab, condition_of(lab.get(api::cluster_queues, "@-main"), "Active") == "False/Terminating");
  lab.submit({"late", 1});
  AWAIT(lab, lab.waits("late"));
  CHECK(lab.runs("job", 1));
  CHECK_FALSE(lab.get(api::flavors, "@").is_null());

  lab.end_pods("job");
  AWAIT(lab, lab.get(api::cluster_queues, "@-main").is_null() && lab.get(api::flavors, "@").is_null());
}

TEST_CASE("a Job's life is told in events and in metrics") {
  Lab lab;
  lab.add_queue("main", 2, "{preemption: {withinClusterQueue: LowerPriority}}");
  lab.create(api::priorities, "@-high", "value: 100");
  lab.start({.configuration = "metrics: {enableClusterQueueResources: true}"});
  lab.submit({"low", 2});
  AWAIT(lab, lab.runs("low", 2));
  lab.submit({"high", 1, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}"});
  AWAIT(lab, lab.runs("high", 1) && lab.waits("low"));

  for (const char* reason : {"CreatedWorkload", "Started", "Stopped"})
    AWAIT(lab, lab.has_event("low", reason));
  for (const char* reason : {"QuotaReserved", "Admitted", "Preempted", "EvictedDueToPreempted", "Pending"})
    AWAIT(lab, lab.has_event(lab.workload_name("low"), reason));
  AWAIT(lab, lab.has_event(lab.workload_name("high"), "PreemptedWorkload"));

  const std::string queue = lab.expand(R"(cluster_queue="@-main")");
  const Replica& controller = lab.controller();
  CHECK(controller.metric("kueue_admitted_workloads_total", {queue, R"(replica_role="standalone")"}) == 2);
  CHECK(controller.metric("kueue_admission_wait_time_seconds_count",
                          {queue, lab.expand(R"(priority_class="@-high")")}) == 1);
  CHECK(controller.metric("kueue_evicted_workloads_once_total", {queue, R"(reason="Preempted")"}) == 1);
  CHECK(controller.metric("kueue_preempted_workloads_total", {queue, R"(reason="InClusterQueue")"}) == 1);
  CHECK(controller.metric("kueue_pending_workloads", {queue, R"(status="inadmissible")"}) == 1);
  CHECK(controller.metric("kueue_cluster_queue_status", {queue, R"(status="active")"}) == 1);
  CHECK(controller.metric("kueue_cluster_queue_resource_usage", {queue, R"(resource="cpu")"}) == 1);
  CHECK(controller.metric("kueue_cluster_queue_nominal_quota", {queue}) == 2);
  CHECK(controller.metric("kueue_local_queue_admitted_active_workloads", {lab.expand(R"(namespace="@")")}) ==
        1);
  CHECK(controller.get("/healthz").status == 200);
  CHECK(controller.is_ready());

  lab.end_pods("high");
  AWAIT(lab, lab.has_event("high", "FinishedWorkload") &&
                 controller.metric("kueue_finished_workloads_total", {queue}) == 1);
}

TEST_CASE("a preemption loop raises an event and a metric") {
  Lab lab;
  lab.start(R"(
    flavor @ {}
    queue main {
      namespaces = ["@"]
      quota @ { cpu = 1 }
      preempt own
    })");
  lab.submit({"ping", 1});
  lab.submit({"pong", 1});
  AWAIT(lab, lab.has_event(lab.workload_name("ping"), "PreemptionLoop"));
  CHECK(lab.controller().metric("kueuec_preemption_loops_total") >= 1);
  CHECK(lab.peak_reserved_pods() == 1);
}

TEST_CASE("a LocalQueue's past usage is in its status, and outlasts a restart") {
  Lab lab;
  lab.add_queue("main", 4, "{admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}}");
  const Launch launch{.configuration =
                          "admissionFairSharing: {usageHalfLifeTime: 30s, usageSamplingInterval: 1s}"};
  const auto past = [&] {
    return lab.get(api::local_queues, "main")["status"]["fairSharing"]["admissionFairSharingStatus"];
  };
  const auto past_cpus = [&] {
    return Quantity::parse(past()["consumedResources"]["cpu"].text()).value_or(Quantity()).approximate();
  };
  lab.start(launch);
  lab.submit({"job", 4});
  AWAIT(lab, lab.runs("job", 4) && past_cpus() > 0.1);
  lab.end_pods("job");
  AWAIT(lab, lab.condition("job", "Finished") == "True/Succeeded");

  lab.stop(SIGKILL);
  const Value before = past()["lastUpdate"];
  lab.start(launch);
  AWAIT(lab, past()["lastUpdate"] != before);
  CHECK(past_cpus() > 0);
}

TEST_CASE("each line of a structured log is a JSON object that names what it is about") {
  Lab lab;
  lab.add_queue("main", 1);
  lab.start({.arguments = {"--log-format", "json"}});
  lab.submit(
      {"gated", 1, "main", R"(metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: "\"}\nforged"}})"});
  AWAIT(lab, lab.has_logged("forged"));
  CHECK(lab.stop(SIGTERM) == 0);

  const std::string log = lab.controller().log();
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(log).rtrim(), '\n')) {
    const Value record = parse_json(line).value_or(Value());
    REQUIRE(Instant::parse(record["time"].text()));
    if (!line.contains("forged")) continue;
    CHECK(record["object"].text() == kube::key_of(lab.workload("gated")));
    CHECK_THAT(std::string(record["message"].text()), ContainsSubstring("\"}\nforged"));
  }
}

}  // namespace
}  // namespace kueuec::testing
