// A manager and two workers, each with a control plane of its own.

#include <atomic>
#include <csignal>
#include <set>

#include <fmt/format.h>

#include "compiler/policy/metadata.h"
#include "runtime/controller/api/conditions.h"
#include "tests/controller/federation.h"
#include "tests/controller/kueue.h"

namespace kueuec::testing {
namespace {

using Site = Federation::Site;

std::string activity(Lab& lab, const kube::Resource& kind, std::string_view name) {
  return condition_of(lab.get(kind, name), "Active");
}

TEST_CASE("the first worker to admit a Job runs it, the other copy goes, and its status comes back") {
  Federation lab(0, 0);
  lab.dispatch("train", 2);
  AWAIT(lab, !lab.a().why_waiting("train").empty() && !lab.b().why_waiting("train").empty());
  CHECK(lab.workload("train")["status"]["nominatedClusterNames"] == yaml(lab.expand("[@-a, @-b]")));
  CHECK(lab.a().job("train").is_null());

  lab.b().set_quota("main", "nominalQuota: 2");
  AWAIT(lab, lab.runs_on(lab.b(), "train", 2) && lab.a().is_empty());
  CHECK(lab.pods_named("train").empty());
  const Value there = lab.b().job("train")["spec"]["template"];
  CHECK(there["spec"]["nodeSelector"].is_null());
  CHECK(kube::label_of(there, api::worker_pod_label) == "true");
  lab.b().set_pods_ready("train", true);
  AWAIT(lab, lab.condition("train", "PodsReady") == "True/Started");

  lab.b().end_pods("train");
  AWAIT(lab, lab.is_done("train"));
  CHECK(lab.job("train")["status"]["succeeded"].integer() == 2);

  // Its own cluster's Job controller would run it too.
  lab.submit({"local"});
  AWAIT(lab, lab.workload("local")["spec"]["active"] == Value(false));
  CHECK(lab.b().is_empty());
}

TEST_CASE("a Job that a worker or the manager evicts is stopped there, and dispatched again") {
  Federation lab(1, 0);
  lab.dispatch("train");
  AWAIT(lab, lab.runs_on(lab.a(), "train"));
  lab.b().set_quota("main", "nominalQuota: 1");
  lab.a().block("urgent", 1);
  AWAIT(lab, lab.runs_on(lab.b(), "train") && lab.a().job("train").is_null());

  lab.patch(api::workloads, lab.workload_name("train"), "spec: {active: false}");
  AWAIT(lab, lab.waits("train") && lab.b().is_empty() && lab.home_of("train") == nullptr);
  CHECK(lab.job("train")["status"]["active"].is_null());
  lab.patch(api::workloads, lab.workload_name("train"), "spec: {active: true}");
  AWAIT(lab, lab.runs_on(lab.b(), "train"));

  lab.b().remove(jobs, "train");
  const Value removed = lab.b().job("train");
  AWAIT(lab, kube::uid_of(lab.b().job("train")) != kube::uid_of(removed) && lab.runs_on(lab.b(), "train"));
  lab.remove(jobs, "train");
  AWAIT(lab, lab.b().is_empty() && lab.workloads().empty());
}

TEST_CASE("a Job that ends while its worker is cut off for a time is not run again") {
  Federation lab(1, 0);
  lab.dispatch("train");
  AWAIT(lab, lab.runs_on(lab.a(), "train"));
  lab.b().set_quota("main", "nominalQuota: 1");
  lab.a().cut_off();
  AWAIT(lab, activity(lab, api::multikueue_clusters, "@-a") == "False/ClientConnectionFailed");
  lab.a().end_pods("train");
  AWAIT(lab, lab.a().condition("train", "Finished") == "True/Succeeded");
  lab.a().cut_off(false);
  AWAIT(lab, lab.is_done("train"));
  CHECK(lab.condition("train", "Evicted").empty());
}

TEST_CASE("a worker that stays cut off loses its Job to another, and is cleared on its return") {
  Federation lab(1, 0, "workerLostTimeout: 2s");
  lab.dispatch("train");
  AWAIT(lab, lab.runs_on(lab.a(), "train"));
  lab.b().set_quota("main", "nominalQuota: 1");
  lab.a().cut_off();
  AWAIT(lab, lab.runs_on(lab.b(), "train") && activity(lab, api::checks, "@") == "True/SomeActiveClusters");
  CHECK(lab.a().runs("train", 1));

  // It still counts as cut off until the manager has seen it again.
  lab.a().proxy.set_rule([](const Proxy::Request&) { return Proxy::Treatment::Pass; });
  AWAIT(lab, lab.a().is_empty() && lab.a().job("train").is_null());
  lab.a().cut_off(false);
  lab.b().end_pods("train");
  AWAIT(lab, lab.is_done("train"));
}

TEST_CASE("a manager that is killed after any one of its writes neither loses a Job nor runs it twice",
          "[crash]") {
  std::atomic<int> writes_left = 0;
  Federation lab(1, 1);
  Proxy own(lab.installation_for({}).access());
  const std::array proxies{&own, &lab.a().proxy, &lab.b().proxy};
  const auto rule = [&](const Proxy::Request& request) {
    if (!request.is_write() || (!request.target.contains("/workloads") && !request.target.contains("/jobs")))
      return Proxy::Treatment::Pass;
    const int left = --writes_left;
    if (left > 0) return Proxy::Treatment::Pass;
    return left == 0 ? Proxy::Treatment::LoseReply : Proxy::Treatment::Fail;
  };
  for (Proxy* proxy : proxies) proxy->set_rule(rule);
  const auto replace_manager = [&](int writes) {
    lab.stop(SIGKILL);
    for (Proxy* proxy : proxies) proxy->end_watches();
    writes_left = writes;
    lab.start_manager(own.kubeconfig());
  };

  int kills = 0;
  for (int fatal = 1; fatal == kills + 1; ++fatal) {
    INFO("killed after write " << fatal);
    const std::string name = fmt::format("job{}", fatal);
    replace_manager(fatal);
    lab.dispatch(name);
    std::set<std::string> runs;
    const auto has_finished = [&] {
      if (writes_left <= 0) {
        ++kills;
        replace_manager(INT32_MAX);
      }
      for (Site* site : {&lab.a(), &lab.b()}) {
        if (lab.runs_on(*site, name) && runs.emplace(kube::uid_of(site->job(name))).second)
          site->end_pods(name);
      }
      return lab.is_done(name) && lab.workload(name)["metadata"]["finalizers"].is_null();
    };
    AWAIT(lab, has_finished());
    INFO(lab.controller().log());
    CHECK(runs.size() == 1);
    CHECK(lab.condition(name, "Evicted").empty());
  }
  CHECK(kills >= 12);
  lab.stop(SIGKILL);
}

TEST_CASE("a job whose creation lands late, and ahead of the watch, is neither refused nor missing") {
  std::atomic<int> creations = 0;
  Federation lab(1, 0);
  Proxy& proxy = lab.a().proxy;
  proxy.set_rule([&](const Proxy::Request& request) {
    if (!request.target.contains("/jobs")) return Proxy::Treatment::Pass;
    if (request.method == "POST") return ++creations == 1 ? Proxy::Treatment::Hold : Proxy::Treatment::Delay;
    return request.target.contains("watch=true") ? Proxy::Treatment::Mute : Proxy::Treatment::Pass;
  });
  lab.dispatch("train");
  AWAIT(lab, creations == 2);
  proxy.release();
  AWAIT(lab, lab.condition("train", "Admitted") == "True/Admitted" || lab.has_logged("says Retry"));
  INFO(lab.controller().log());
  REQUIRE_FALSE(lab.has_logged("says Retry"));

  proxy.set_rule([](const Proxy::Request&) { return Proxy::Treatment::Pass; });
  proxy.end_watches();
  AWAIT(lab, lab.runs_on(lab.a(), "train"));
}

TEST_CASE("orphans are collected, and what another manager or a user has made is left alone") {
  Federation lab(3, 0);
  lab.dispatch("gone");
  AWAIT(lab, lab.runs_on(lab.a(), "gone"));
  lab.a().submit({"theirs", 1, "main", "metadata: {labels: {kueue.x-k8s.io/multikueue-origin: other}}"});
  lab.a().submit({"taken"});
  lab.stop(SIGKILL);
  const std::string name = lab.workload_name("gone");
  lab.remove(jobs, "gone");
  lab.patch(api::workloads, name, "metadata: {finalizers: null}");
  AWAIT(lab, lab.workloads().empty());

  lab.start_manager();
  AWAIT(lab, lab.a().job("gone").is_null() && lab.a().workload("gone").is_null());
  lab.dispatch("taken");
  AWAIT(lab, find_condition(lab.workload("taken"), "Evicted")["message"].text().contains("already exists"));
  CHECK(lab.a().runs("theirs", 1));
  CHECK(kube::label_of(lab.a().job("taken"), api::origin_label).empty());
  CHECK(lab.a().job("taken")["status"]["active"].integer() == 1);
}

TEST_CASE("the incremental dispatcher adds workers round by round, and an external one is obeyed") {
  SECTION("incremental") {
    Federation lab(0, 1,
                   "dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental, "
                   "incrementalDispatcherConfig: {stepSize: 1}");
    lab.dispatch("train");
    AWAIT(lab, !lab.a().why_waiting("train").empty());
    CHECK(lab.b().is_empty());
    Value aged = lab.get(api::workloads, lab.workload_name("train"));
    Value& reserved = controller::entry_in(aged.at("status").at("conditions"), "type", "QuotaReserved");
    reserved.at("lastTransitionTime") =
        Instant::parse(reserved["lastTransitionTime"].text())->plus_seconds(-298).str();
    lab.api().must(&kube::Client::update_status, api::workloads, aged);
    AWAIT(lab, lab.runs_on(lab.b(), "train") && lab.a().is_empty());
  }
  SECTION("external") {
    Federation lab(1, 1, "dispatcherName: example.com/nearest");
    lab.dispatch("train");
    AWAIT(lab, lab.condition("train", "QuotaReserved") == "True/QuotaReserved");
    lab.patch_status(api::workloads, lab.workload_name("train"), "status: {nominatedClusterNames: [@-b]}");
    AWAIT(lab, lab.runs_on(lab.b(), "train"));
    CHECK(lab.a().is_empty());
  }
}

TEST_CASE("a group of pods stays gated on the manager, and ends as its copies do") {
  Federation lab(0, 2);
  for (const char* name : {"ring-0", "ring-1"}) lab.submit_pod({name, "ring", 2});
  AWAIT(lab, lab.b().free_pods("ring") == 2 && lab.condition("ring", "Admitted") == "True/Admitted");
  lab.b().set_phase("ring-0", "Running");
  AWAIT(lab, lab.pod("ring-0")["status"]["phase"].text() == "Running");
  CHECK(lab.free_pods("ring") == 0);
  for (const char* name : {"ring-0", "ring-1"}) lab.b().set_phase(name, "Succeeded");
  AWAIT(lab, lab.condition("ring", "Finished") == "True/Succeeded" && lab.b().is_empty() &&
                 lab.b().pod("ring-0").is_null());
}

TEST_CASE("a plain pod runs on a worker, and its failure there is its own") {
  Federation lab(1, 0);
  lab.submit_pod({"solo"});
  AWAIT(lab, lab.a().free_pods("solo") == 1 && lab.condition("solo", "Admitted") == "True/Admitted");
  CHECK(lab.free_pods("solo") == 0);
  lab.a().set_phase("solo", "Failed");
  AWAIT(lab, lab.pod("solo")["status"]["phase"].text() == "Failed" &&
                 lab.condition("solo", "Finished") == "True/Failed" && lab.a().is_empty());
}

TEST_CASE(
    "a JobSet goes only to a worker that defines its kind, and the status that is set there comes back") {
  constexpr kube::Resource job_sets{"jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet"};
  Federation lab(4, 4);
  for (const ControlPlane* cluster : {&lab.cluster(), &lab.b().cluster()})
    define_from_corpus(*cluster, "jobset.x-k8s.io_jobsets");
  lab.create(job_sets, "ring", R"(
    metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      suspend: true
      managedBy: kueue.x-k8s.io/multikueue
      replicatedJobs:
        - name: workers
          replicas: 2
          template: {spec: {template: {spec: {containers: [{name: c, image: none, resources: {requests: {cpu: 1}}}]}}}})");
  AWAIT(lab, lab.b().get(job_sets, "ring")["spec"]["suspend"] == Value(false));
  CHECK(lab.b().get(job_sets, "ring")["spec"]["managedBy"].is_null());
  CHECK(lab.a().is_empty());
  lab.b().patch_status(job_sets, "ring", R"(
    status: {replicatedJobsStatus: [{name: workers, active: 2, ready: 0, failed: 0, succeeded: 0, suspended: 0}]})");
  AWAIT(lab, !lab.get(job_sets, "ring")["status"]["replicatedJobsStatus"].is_null());

  lab.patch(api::workloads, lab.workload_name("ring"), "spec: {active: false}");
  AWAIT(lab, lab.condition("ring", "QuotaReserved").starts_with("False") &&
                 lab.b().get(job_sets, "ring").is_null());
  lab.patch(api::workloads, lab.workload_name("ring"), "spec: {active: true}");
  AWAIT(lab, lab.b().get(job_sets, "ring")["spec"]["suspend"] == Value(false));
  lab.b().patch_status(job_sets, "ring", R"(
    status: {conditions: [{type: Completed, status: 'True', reason: Done, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]})");
  AWAIT(lab,
        lab.condition("ring", "Finished") == "True/Succeeded" && lab.b().get(job_sets, "ring").is_null());
  lab.remove(job_sets, "ring");
}

TEST_CASE("a worker's kubeconfig can neither run a command nor read a file, and a mended one is taken up") {
  Federation lab(1, 0);
  const Scratch scratch;
  const std::filesystem::path witness = scratch.path() / "ran";
  lab.set_kubeconfig("@-a", fmt::format(R"(
    current-context: c
    contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
    clusters: [{{name: c, cluster: {{server: '{}'}}}}]
    users: [{{name: u, user: {{exec: {{apiVersion: client.authentication.k8s.io/v1, command: touch, args: ['{}']}}}}}}])",
                                        lab.a().cluster().access().server, witness.string()));
  lab.patch(api::multikueue_clusters, "@-b",
            fmt::format("spec: {{clusterSource: {{kubeConfig: {{locationType: Path, location: '{}'}}}}}}",
                        "/etc/multikueue/kubeconfigs/../../.." + lab.b().proxy.kubeconfig()));
  AWAIT(lab, activity(lab, api::checks, "@") == "False/NoUsableClusters");
  AWAIT(lab, activity(lab, api::multikueue_clusters, "@-a") == "False/BadKubeConfig" &&
                 activity(lab, api::multikueue_clusters, "@-b") == "False/BadKubeConfig");
  CHECK(lab.has_logged("`exec` is not allowed"));
  CHECK_FALSE(std::filesystem::exists(witness));

  lab.set_kubeconfig("@-a", self_contained_kubeconfig(lab.a().access));
  lab.dispatch("train");
  AWAIT(lab, lab.runs_on(lab.a(), "train"));
}

TEST_CASE("a worker can run Kueue itself") {
  Kueue::require();
  const ControlPlane cluster;
  const Kueue kueue(cluster, {"batch/job", "pod"});
  Federation lab(0, 2, "", {.b = &cluster});
  lab.dispatch("train");
  AWAIT(lab, lab.runs_on(lab.b(), "train"));
  lab.patch(api::workloads, lab.workload_name("train"), "spec: {active: false}");
  AWAIT(lab, lab.waits("train") && lab.b().is_empty());
  lab.patch(api::workloads, lab.workload_name("train"), "spec: {active: true}");
  AWAIT(lab, lab.runs_on(lab.b(), "train"));
  lab.b().end_pods("train");
  AWAIT(lab, lab.is_done("train"));

  for (const char* name : {"ring-0", "ring-1"}) lab.submit_pod({name, "ring", 2});
  AWAIT(lab, lab.b().free_pods("ring") == 2);
  for (const char* name : {"ring-0", "ring-1"}) lab.b().set_phase(name, "Succeeded");
  AWAIT(lab, lab.condition("ring", "Finished") == "True/Succeeded" && lab.b().pod("ring-0").is_null());
}

}  // namespace
}  // namespace kueuec::testing
