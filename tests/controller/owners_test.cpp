// Which Jobs are the controller's, and Workloads that somebody else makes.

#include <csignal>
#include <regex>

#include <fmt/format.h>

#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view two_pods = R"(
  spec:
    queueName: main
    podSets:
      - name: workers
        count: 2
        template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}})";

/// The garbage collector leaves alone what belongs to a kind that it does not know.
constexpr std::string_view owned_by_pipeline =
    "{ownerReferences: [{apiVersion: tekton.dev/v1, kind: PipelineRun, name: run, uid: @-run, controller: "
    "true}]}";

TEST_CASE(
    "another controller's Workload is admitted and preempted, and that controller can release its quota") {
  Lab lab;
  lab.add_queue("main", 2, "{preemption: {withinClusterQueue: LowerPriority}}");
  lab.create(api::priorities, "@-high", "value: 100");
  lab.start({.configuration =
                 "integrations: {frameworks: [batch/job], externalFrameworks: [PipelineRun.v1.tekton.dev]}"});
  lab.create(api::workloads, "run", fmt::format("{}\n  metadata: {}", two_pods, owned_by_pipeline));
  AWAIT(lab, lab.condition("run", "Admitted") == "True/Admitted");

  lab.api().must(
      &kube::Client::create, jobs,
      lab.job_manifest(
          {"step", 2, "main", fmt::format("{{metadata: {}, spec: {{suspend: false}}}}", owned_by_pipeline)}));
  lab.submit({"high", 1, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}"});
  AWAIT(lab, lab.condition("run", "Evicted") == "True/Preempted" && lab.waits("high"));
  CHECK(lab.workload("step").is_null());
  CHECK_FALSE(lab.job("step")["spec"]["suspend"].is_true());

  // As Kueue's library does it: by applying a status that has no admission.
  Value release = kube::new_object(api::workloads, kube::namespace_of(lab.workload("run")), "run");
  for (Value condition : lab.workload("run")["status"]["conditions"].items()) {
    if (condition["type"] == "QuotaReserved" || condition["type"] == "Admitted")
      condition.at("status") = "False";
    release.at("status").at("conditions").mutable_items().push_back(condition);
  }
  lab.api().must(&kube::Client::apply_status, api::workloads, release, "kueue-admission");
  AWAIT(lab, lab.runs("high", 1) && !lab.why_waiting("run").empty());

  lab.end_pods("high");
  AWAIT(lab, lab.condition("run", "Admitted") == "True/Admitted");
  CHECK(lab.peak_reserved_pods() == 2);
}

TEST_CASE("a Job adopts the Workload that it names, if that asks for the same and is nobody's") {
  Lab lab;
  lab.add_queue("main", 9);
  lab.start({.is_without_webhooks = true});
  const auto submit = [&](const std::string& name, int pods, std::string_view prebuilt) {
    lab.submit({name, pods, "",
                fmt::format("metadata: {{labels: {{kueue.x-k8s.io/queue-name: main, "
                            "kueue.x-k8s.io/prebuilt-workload-name: {}}}}}",
                            prebuilt)});
  };
  lab.create(api::workloads, "ready", two_pods);
  lab.create(api::workloads, "small", two_pods);
  submit("fits", 2, "ready");
  submit("larger", 3, "small");
  AWAIT(lab, lab.runs("fits", 2) && lab.condition("small", "Finished") == "True/OutOfSync");
  submit("second", 2, "ready");
  AWAIT(lab, lab.has_event("second", "ErrWorkloadCompose"));
  CHECK(lab.job("second")["spec"]["suspend"].is_true());
  CHECK(lab.job("larger")["spec"]["suspend"].is_true());

  lab.patch(api::workloads, "ready", "spec: {active: false}");
  AWAIT(lab, !lab.why_waiting("ready").empty() && lab.job("fits")["spec"]["suspend"].is_true());
  lab.patch(api::workloads, "ready", "spec: {active: true}");
  AWAIT(lab, lab.runs("fits", 2));

  // The controller learns of the deletion and of the new Workload at once.
  AWAIT(lab, !kube::has_finalizer(lab.workload("small"), api::in_use_finalizer));
  kill(lab.controller().process().id(), SIGSTOP);
  lab.remove(api::workloads, "small");
  AWAIT(lab, lab.workload("small").is_null());
  lab.create(api::workloads, "small",
             std::regex_replace(std::string(two_pods), std::regex("count: 2"), "count: 3"));
  kill(lab.controller().process().id(), SIGCONT);
  AWAIT(lab, lab.runs("larger", 3));

  lab.remove_job("larger", "orphan");
  AWAIT(lab, lab.condition("small", "Finished") == "True/OwnerNotFound");

  lab.end_pods("fits");
  AWAIT(lab, lab.condition("ready", "Finished") == "True/Succeeded");
}

TEST_CASE(
    "the Configuration says which namespaces are managed, whether a label is needed, and what is copied") {
  Lab lab;
  lab.add_queue("main", 1);
  lab.start({.configuration = R"(
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector: {matchLabels: {managed: @}}
integrations: {frameworks: [batch/job], labelKeysToCopy: [team]})"});
  lab.submit({"free", 1, "", "{metadata: {labels: {team: red, other: x}}, spec: {suspend: false}}"});
  AWAIT(lab, lab.runs("free", 1));
  CHECK(lab.workload("free").is_null());

  lab.patch(api::namespaces, "@", "metadata: {labels: {managed: @}}");
  AWAIT(lab, lab.waits("free"));
  CHECK(kube::label_of(lab.workload("free"), "team") == "red");
  CHECK(kube::label_of(lab.workload("free"), "other").empty());
  lab.patch(jobs, "free", "metadata: {labels: {kueue.x-k8s.io/queue-name: main}}");
  AWAIT(lab, lab.runs("free", 1));
}

TEST_CASE("a running Job keeps a Workload that Kueue has given another name") {
  Lab lab;
  lab.add_queue("main", 1);
  lab.start();
  lab.submit({"job", 1});
  AWAIT(lab, lab.runs("job", 1));
  lab.stop(SIGKILL);
  const std::string default_name = lab.workload_name("job");
  Value renamed = lab.workload("job");
  const Value status = renamed["status"];
  lab.patch(api::workloads, default_name, "metadata: {finalizers: null}");
  lab.remove(api::workloads, default_name);
  renamed.at("metadata").at("name") = "job-job-short";
  renamed.at("metadata").erase("resourceVersion");
  renamed = lab.api().must(&kube::Client::create, api::workloads, renamed);
  renamed.at("status") = status;
  lab.api().must(&kube::Client::update_status, api::workloads, renamed);
  const Value generation = lab.job("job")["metadata"]["generation"];

  lab.start();
  lab.submit({"next", 1});
  AWAIT(lab, lab.waits("next"));
  CHECK(lab.job("job")["metadata"]["generation"] == generation);
  CHECK(lab.get(api::workloads, default_name).is_null());
  lab.end_pods("job");
  AWAIT(lab, lab.runs("next", 1) && lab.condition("job-job-short", "Finished") == "True/Succeeded");
}

TEST_CASE("a Job that Kueue started without marking its template runs on, and is restored when it stops") {
  Lab lab;
  lab.patch(api::flavors, "@", "spec: {nodeLabels: {pool: spot}}");
  lab.add_queue("main", 1);
  lab.start();
  // Somebody else's Job gets no start time, so its template stays open to the test.
  lab.submit({"job", 1, "main", "spec: {managedBy: example.com/test}"});
  AWAIT(lab, !lab.job("job")["spec"]["suspend"].is_true());
  lab.stop(SIGKILL);
  lab.patch(jobs, "job", "spec: {suspend: true}");
  lab.patch(jobs, "job",
            "spec: {suspend: false, template: {metadata: {annotations: null, labels: {kueue.x-k8s.io/podset: "
            "null}}}}");
  const Value generation = lab.get(jobs, "job")["metadata"]["generation"];

  lab.start();
  lab.submit({"next", 1});
  AWAIT(lab, lab.waits("next"));
  CHECK(lab.job("job")["metadata"]["generation"] == generation);
  lab.patch(api::workloads, lab.workload_name("job"), "spec: {active: false}");
  AWAIT(lab, lab.runs("next", 1) && lab.waits("job"));
  CHECK(lab.job("job")["spec"]["template"]["spec"]["nodeSelector"].is_null());
}

}  // namespace
}  // namespace kueuec::testing
