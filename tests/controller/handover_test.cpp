// From Kueue and back, by the steps of docs/how-to/move-from-kueue.md.

#include <csignal>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/controller/autoscaler.h"
#include "tests/controller/federation.h"
#include "tests/controller/kueue.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr std::string_view urgent = "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}";

/// Takes over from Kueue, until it hands back.
class Takeover {
 public:
  Takeover(Lab& lab, Kueue& kueue)
      : lab_(&lab),
        kueue_(&kueue),
        installation_(lab.cluster(), "kueue-system", Installation::Webhooks::With, {}, kueue.configuration()),
        ours_(installation_, {.configuration = kueue.configuration()}) {
    AWAIT(lab, ours_.is_ready() && ours_.log().contains("stands by"));
    kueue.remove_webhooks();
    kueue.process().stop(SIGTERM);
    AWAIT(lab, ours_.log().contains("the policy has") &&
                   ours_.log().contains("workloads.kueue.x-k8s.io: have our webhook convert"));
  }

  void hand_back() {
    kueue_->start();
    const Scratch scratch;
    Process uninstaller(
        {program_path("kueuec"), "uninstall", "--for-kueue", "--kubeconfig", lab_->cluster().kubeconfig()},
        scratch.path() / "log");
    AWAIT(*lab_, uninstaller.output().contains("deleted Deployment"));
    CHECK(ours_.process().stop(SIGTERM) == 0);
    REQUIRE(uninstaller.wait() == 0);
  }

 private:
  Lab* lab_;
  Kueue* kueue_;
  Installation installation_;
  Replica ours_;
};

TEST_CASE("Kueue hands over and takes back, and no running Job notices") {
  Kueue::require();
  const ControlPlane cluster;
  Kueue kueue(cluster);
  const Installation for_shadow(cluster, "shadow", Installation::Webhooks::Without);
  Lab lab(cluster, for_shadow);
  lab.create(api::flavors, "@",
             "spec: {nodeLabels: {pool: a}, tolerations: [{key: spot, operator: Exists}]}");
  lab.create(api::priorities, "@-high", "value: 100");
  lab.create(api::priorities, "@-middle", "value: 50");
  lab.add_queue("steady", 5);
  lab.add_queue("main", 2, "{preemption: {withinClusterQueue: LowerPriority}}");
  lab.start({.configuration = kueue.configuration(), .arguments = {"--shadow"}});

  lab.submit({"steady", 2, "steady", "spec: {completions: 2}"});
  lab.submit({"partial", 9, "steady", "metadata: {annotations: {kueue.x-k8s.io/job-min-parallelism: '1'}}"});
  lab.submit({"theirs", 2, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-middle}}"});
  AWAIT(lab, lab.runs("steady", 2) && lab.runs("partial", 3) && lab.runs("theirs", 2));
  lab.submit({"waiting", 2});
  lab.submit({"first", 2, "main", std::string(urgent)});
  AWAIT(lab, lab.runs("first", 2) && lab.waits("theirs"));
  lab.end_pods("first");
  AWAIT(lab, lab.runs("theirs", 2) && lab.waits("waiting"));
  CHECK(lab.stop(SIGTERM) == 0);
  CHECK_THAT(lab.controller().log(),
             ContainsSubstring("6 decisions the same as ours, 0 differences, 0 things"));
  const auto generation_of = [&](std::string_view job) { return lab.job(job)["metadata"]["generation"]; };
  const std::array generations{generation_of("steady"), generation_of("partial")};

  Takeover ours(lab, kueue);

  // We preempt what Kueue admitted, and admit what it left waiting.
  lab.submit({"second", 2, "main", std::string(urgent)});
  AWAIT(lab, lab.runs("second", 2) && lab.waits("theirs"));
  CHECK(lab.job("theirs")["spec"]["template"]["spec"]["nodeSelector"].is_null());
  CHECK_THAT(
      cluster.kubectl({"get", "workloads.v1beta1.kueue.x-k8s.io", "--all-namespaces", "--output=yaml"}),
      ContainsSubstring("priorityClassSource"));
  lab.remove(jobs, "theirs");
  lab.end_pods("second");
  lab.end_pods("steady", "Succeeded", 1);
  AWAIT(lab, lab.runs("waiting", 2) && !lab.workload("steady")["status"]["reclaimablePods"].is_null());
  lab.submit({"ours", 1, "steady"});
  lab.submit({"last", 2});
  AWAIT(lab, lab.runs("ours", 1) && lab.waits("last"));
  const Value our_generation = generation_of("ours");

  ours.hand_back();

  // Kueue preempts what we admitted, which needs it to release the quota that we wrote.
  lab.submit({"third", 2, "main", std::string(urgent)});
  AWAIT(lab, lab.runs("third", 2) && lab.waits("waiting"));
  CHECK(lab.job("waiting")["spec"]["template"]["spec"]["nodeSelector"].is_null());
  CHECK_THAT(
      cluster.kubectl({"get", "workloads.v1beta1.kueue.x-k8s.io", "--all-namespaces", "--output=yaml"}),
      ContainsSubstring("priorityClassSource"));
  lab.remove(jobs, "waiting");
  lab.end_pods("third");
  AWAIT(lab, lab.runs("last", 2));

  CHECK(std::array{generation_of("steady"), generation_of("partial")} == generations);
  CHECK(generation_of("ours") == our_generation);
  lab.end_pods("ours");
  AWAIT(lab, lab.condition("ours", "Finished") == "True/Succeeded" &&
                 lab.workload("ours")["metadata"]["finalizers"].items().empty());
  CHECK(lab.history().unadmitted_runs().empty());
}

TEST_CASE("pod groups and StatefulSets run on through a hand-over and back, and are given new pods") {
  Kueue::require();
  const ControlPlane cluster;
  Kueue kueue(cluster, {"batch/job", "pod", "statefulset"});
  const Installation for_shadow(cluster, "shadow", Installation::Webhooks::Without);
  Lab lab(cluster, for_shadow);
  lab.create(api::flavors, "@", "spec: {nodeLabels: {pool: a}}");
  lab.add_queue("main", 8);
  // Whichever webhook sees such a pod must give it the same role.
  const std::string fussy = R"(
    spec:
      nodeSelector: {zone: b, arch: c}
      tolerations: [{key: spot, operator: Exists}]
      initContainers: [{name: first, image: none}]
      containers: [{name: main, image: none, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}])";
  const auto start = [&](const std::string& name) {
    lab.create({"apps", "v1", "statefulsets", "StatefulSet"}, name + "db",
               fmt::format(R"(
      metadata: {{labels: {{kueue.x-k8s.io/queue-name: main}}}}
      spec:
        selector: {{matchLabels: {{app: {0}}}}}
        template:
          metadata: {{labels: {{app: {0}}}}}
          spec: {{containers: [{{name: main, image: none, resources: {{requests: {{cpu: 1}}}}}}]}})",
                           name));
    for (const char* rank : {"-0", "-1"}) lab.submit_pod({name + rank, name, 2, "main", fussy});
    AWAIT(lab, lab.free_pods(name) == 3);
  };
  const auto renew_pods = [&](const std::string& name) {
    const std::string survivor(kube::uid_of(lab.pod(name + "-1")));
    const std::string former(kube::uid_of(lab.pod(name + "db-0")));
    const std::string workload(kube::uid_of(lab.workload(name + "db")));
    lab.set_phase(name + "-0", "Failed");
    lab.submit_pod({name + "-2", name, 2, "main", fussy});
    lab.remove(api::pods, name + "db-0");
    AWAIT(lab, kube::uid_of(lab.pod(name + "db-0")) != former && lab.free_pods(name) == 3);
    CHECK(kube::uid_of(lab.pod(name + "-1")) == survivor);
    CHECK(kube::uid_of(lab.workload(name + "db")) == workload);
  };

  start("theirs");
  Takeover ours(lab, kueue);
  renew_pods("theirs");
  start("ours");
  ours.hand_back();
  renew_pods("ours");
  CHECK(lab.history().unadmitted_pods().empty());
}

TEST_CASE("requests for nodes are kept through a hand-over and back, and answered on the other side") {
  Kueue::require();
  const ControlPlane cluster;
  define_from_corpus(cluster, "autoscaling.x-k8s.io_provisioningrequests");
  Kueue kueue(cluster);
  const Installation for_shadow(cluster, "shadow", Installation::Webhooks::Without);
  Lab lab(cluster, for_shadow);
  lab.create(api::flavors, "@", "spec: {nodeLabels: {pool: a}}");
  lab.add_queue("main", 8);
  const Autoscaler autoscaler(lab, ", parameters: {zone: a}");
  const auto request_of = [&](std::string_view job) {
    return std::string(kube::uid_of(autoscaler.request(job)));
  };
  const auto ask = [&](const std::string& job) {
    lab.submit({job, 2});
    AWAIT(lab, !request_of(job).empty());
    return request_of(job);
  };
  const auto provide = [&](std::string_view job) {
    autoscaler.say(job, "Provisioned");
    AWAIT(lab, lab.runs(job, 2));
  };

  const std::string steady = ask("steady");
  provide("steady");
  const Value generation = lab.job("steady")["metadata"]["generation"];
  const std::string theirs = ask("theirs");

  Takeover takeover(lab, kueue);
  const std::string ours = ask("ours");
  provide("theirs");
  CHECK(request_of("theirs") == theirs);

  takeover.hand_back();
  lab.end_pods("theirs");
  AWAIT(lab, lab.condition("theirs", "Finished") == "True/Succeeded");
  provide("ours");
  CHECK(request_of("ours") == ours);
  CHECK(request_of("steady") == steady);
  CHECK(lab.job("steady")["metadata"]["generation"] == generation);
  CHECK(lab.history().unadmitted_runs().empty());
}

TEST_CASE("Jobs run on and wait on their workers while a MultiKueue manager is handed over and back") {
  Kueue::require();
  const ControlPlane cluster;
  Kueue kueue(cluster);
  Federation lab(1, 1, "", {.manager = &cluster});
  const auto runs_somewhere = [&](std::string_view job) {
    return lab.home_of(job) != nullptr && lab.runs_on(*lab.home_of(job), job);
  };
  const auto waits_everywhere = [&](std::string_view job) {
    return !lab.a().why_waiting(job).empty() && !lab.b().why_waiting(job).empty();
  };
  for (const char* name : {"steady", "theirs"}) {
    lab.dispatch(name);
    AWAIT(lab, runs_somewhere(name));
  }
  Federation::Site& home = *lab.home_of("steady");
  Federation::Site& other = *lab.home_of("theirs");
  const std::string steady(kube::uid_of(home.job("steady")));
  lab.dispatch("ours");
  AWAIT(lab, waits_everywhere("ours"));

  Takeover ours(lab, kueue);
  other.end_pods("theirs");
  AWAIT(lab, lab.is_done("theirs") && lab.runs_on(other, "ours"));
  lab.dispatch("last");
  AWAIT(lab, waits_everywhere("last"));

  ours.hand_back();
  // Until Kueue has reached a worker, it strikes that from the nominees, and then cannot let it win.
  lab.dispatch("probe");
  AWAIT(lab, waits_everywhere("probe") &&
                 lab.workload("last")["status"]["nominatedClusterNames"].items().size() == 2);
  other.end_pods("ours");
  AWAIT(lab, lab.is_done("ours") && lab.runs_on(other, "last"));
  CHECK(lab.runs_on(home, "steady"));
  CHECK(kube::uid_of(home.job("steady")) == steady);
}

TEST_CASE("a job that a worker admits before Kueue has reached it runs once it is reactivated") {
  Kueue::require();
  const ControlPlane cluster;
  Kueue kueue(cluster);
  Federation lab(1, 1, "", {.manager = &cluster});
  Takeover ours(lab, kueue);
  for (Federation::Site* site : {&lab.a(), &lab.b()}) site->block("blocker", 1);
  AWAIT(lab, lab.a().condition("blocker", "Admitted") == "True/Admitted" &&
                 lab.b().condition("blocker", "Admitted") == "True/Admitted");
  lab.dispatch("late");
  AWAIT(lab, !lab.a().why_waiting("late").empty() && !lab.b().why_waiting("late").empty());

  const auto connect_by = [&](std::string_view secret) {
    lab.patch(api::multikueue_clusters, "@-b",
              fmt::format("spec: {{clusterSource: {{kubeConfig: {{location: {}}}}}}}", secret));
  };
  connect_by("missing");
  ours.hand_back();
  AWAIT(lab, lab.workload("late")["status"]["nominatedClusterNames"].items().size() == 1);
  lab.b().remove(api::workloads, "blocker");
  AWAIT(lab, lab.b().condition("late", "Admitted") == "True/Admitted");
  connect_by("@-b");
  AWAIT(lab, condition_of(lab.get(api::multikueue_clusters, "@-b"), "Active").starts_with("True"));
  CHECK(lab.home_of("late") == nullptr);

  lab.patch(api::workloads, lab.workload_name("late"), "spec: {active: false}");
  AWAIT(lab, lab.workload("late")["status"]["admission"].is_null());
  lab.patch(api::workloads, lab.workload_name("late"), "spec: {active: true}");
  AWAIT(lab, lab.runs_on(lab.b(), "late"));
}

}  // namespace
}  // namespace kueuec::testing
