// The kinds whose pods wait behind a gate. The Deployment and StatefulSet controllers are the real ones.

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "runtime/controller/plan/compose.h"
#include "tests/controller/all_kinds_lab.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr kube::Resource stateful_sets{"apps", "v1", "statefulsets", "StatefulSet"};

Value replicated(std::string_view kind, std::string_view name, int replicas) {
  return yaml(fmt::format(R"(
    apiVersion: apps/v1
    kind: {0}
    metadata: {{name: {1}}}
    spec:
      replicas: {2}
      selector: {{matchLabels: {{app: {1}}}}}
      template:
        metadata: {{labels: {{app: {1}}}}}
        spec: {{containers: [{{name: main, image: none, resources: {{requests: {{cpu: 1}}}}}}]}})",
                          kind, name, replicas));
}

TEST_CASE("a pod waits behind its gate, and gives its quota back when it ends") {
  AllKindsLab lab(1);
  lab.submit_pod({"first"});
  AWAIT(lab, lab.free_pods("first") == 1);
  lab.submit_pod({.name = "second",
                  .changes = "metadata: {annotations: {kueue.x-k8s.io/pod-suspending-parent: nobody}}"});
  lab.submit_pod({.name = "unqueued", .queue = ""});
  AWAIT(lab, !lab.why_waiting("second").empty());
  CHECK(lab.pod("first")["spec"]["nodeSelector"]["pool"].text() == lab.expand("@"));
  CHECK(lab.free_pods("second") == 0);
  CHECK(lab.free_pods("unqueued") == 1);

  lab.set_phase("first", "Failed");
  AWAIT(lab, lab.free_pods("second") == 1 && lab.condition("first", "Finished") == "True/Failed");
  lab.block("urgent", 1);
  AWAIT(lab, lab.pod("second").is_null() && lab.condition("urgent", "Admitted") == "True/Admitted");

  lab.submit_pod({"third"});
  AWAIT(lab, !lab.workload("third").is_null());
  lab.remove(api::pods, "third");
  AWAIT(lab, lab.pod("third").is_null() && lab.workload("third").is_null() && !lab.has_held_pods());
  CHECK(lab.history().unadmitted_pods().empty());
}

TEST_CASE("a group starts when it is whole, takes replacements, sheds excess pods and frees what is done") {
  AllKindsLab lab(4);
  const std::string larger =
      "spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 2}}}]}";
  lab.submit_pod({"leader", "group", 3, "main", larger});
  lab.submit_pod({"worker-0", "group", 3});
  lab.submit({"witness", 1});
  AWAIT(lab, lab.runs("witness", 1));
  CHECK(lab.workload("group").is_null());
  lab.end_pods("witness");
  lab.submit_pod({"worker-1", "group", 3});
  AWAIT(lab, lab.free_pods("leader") == 1 && lab.free_pods("worker") == 2);
  CHECK(lab.workload("group")["spec"]["podSets"].items().size() == 2);

  lab.submit_pod({"excess", "group", 3});
  AWAIT(lab, lab.pod("excess").is_null() && lab.has_event("excess", "ExcessPodDeleted"));

  lab.set_phase("worker-0", "Failed");
  AWAIT(lab, lab.condition("group", "WaitingForReplacementPods") == "True/PodsFailed");
  CHECK(kube::has_finalizer(lab.pod("worker-0"), api::managed_key));
  lab.submit_pod({"worker-2", "group", 3});
  AWAIT(lab, lab.free_pods("worker") == 2 && !kube::has_finalizer(lab.pod("worker-0"), api::managed_key) &&
                 lab.condition("group", "WaitingForReplacementPods") == "False/PodsReady");
  CHECK(lab.workload("group")["metadata"]["ownerReferences"].items().size() == 4);

  lab.submit({"next", 2});
  lab.set_phase("leader", "Succeeded");
  AWAIT(lab, lab.runs("next", 2));
  for (const std::string& name : lab.pods_named("worker")) lab.set_phase(name, "Succeeded");
  AWAIT(lab, lab.condition("group", "Finished") == "True/Succeeded" && !lab.has_held_pods());
  CHECK(lab.history().unadmitted_pods().empty());
}

TEST_CASE("a group that is preempted keeps its quota while its pods end, and returns with new ones") {
  AllKindsLab lab(2);
  for (const char* name : {"old-0", "old-1"}) lab.submit_pod({name, "group", 2});
  AWAIT(lab, lab.free_pods("old") == 2);
  lab.set_phase("old-0", "Running");
  const Scratch scratch;
  lab.cluster().kubectl(
      {"create", "--raw", lab.expand("/api/v1/namespaces/@/pods/old-0/binding"), "--filename",
       scratch.write("binding", R"({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "old-0"},
                                                      "target": {"name": "somewhere"}})")});
  AWAIT(lab, !lab.pod("old-0")["spec"]["nodeName"].is_null());

  lab.block("urgent", 2);
  AWAIT(lab, lab.pods_named("old").empty() && !lab.why_waiting("urgent").empty());
  CHECK(condition_of(lab.pod("old-0"), "TerminationTarget") == "True/WorkloadEvicted");
  lab.set_phase("old-0", "Failed");
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted");
  CHECK(lab.condition("group", "WaitingForReplacementPods") == "True/Preempted");

  lab.remove(api::workloads, "urgent");
  lab.submit({"meanwhile", 2});
  AWAIT(lab, lab.runs("meanwhile", 2));
  lab.end_pods("meanwhile");
  for (const char* name : {"new-0", "new-1"}) lab.submit_pod({name, "group", 2});
  AWAIT(lab, lab.free_pods("new") == 2 && lab.pod("old-1").is_null());

  // This is how a user ends a group.
  lab.remove(api::workloads, "group");
  AWAIT(lab, lab.workload("group").is_null() && lab.pods_named("new").empty() && !lab.has_held_pods());
  CHECK(lab.history().unadmitted_pods().empty());
}

TEST_CASE("a group can be admitted before its pods exist, or be told not to wait for replacements") {
  AllKindsLab lab(3);
  const std::string hasty = R"(
    metadata:
      annotations: {kueue.x-k8s.io/pod-group-fast-admission: 'true', kueue.x-k8s.io/retriable-in-group: 'false'})";
  lab.submit_pod({"only", "group", 3, "main", hasty});
  AWAIT(lab, lab.free_pods("only") == 1);
  CHECK_THAT(pod_sets_of(lab.workload("group")), Catch::Matchers::EndsWith(":3"));
  lab.set_phase("only", "Failed");
  AWAIT(lab, lab.condition("group", "Finished") == "True/Failed" && !lab.has_held_pods());
}

TEST_CASE("a group that makes no sense is told so, and takes nobody's Workload") {
  AllKindsLab lab(4);
  lab.submit_pod({"one", "torn", 2});
  lab.submit_pod({"other", "torn", 2, "elsewhere"});
  lab.block("taken", 1);
  AWAIT(lab, lab.condition("taken", "Admitted") == "True/Admitted");
  lab.submit_pod({"stranger", "taken", 1});
  AWAIT(lab,
        lab.has_logged("disagree on `kueue.x-k8s.io/queue-name`") && lab.has_event("taken", "NotHonoured"));
  CHECK(lab.free_pods("") == 0);
  for (const char* name : {"one", "other", "stranger"}) lab.remove(api::pods, name);
  AWAIT(lab, !lab.has_held_pods());
  CHECK(lab.condition("taken", "Finished").empty());

  Value sizeless =
      yaml("{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {kueue.x-k8s.io/pod-group-name: a}}}");
  CHECK_THAT(lab.offer(sizeless).message, ContainsSubstring("pod-group-total-count"));
}

TEST_CASE("a Deployment's pods are admitted one by one, and share the quota with training") {
  AllKindsLab lab(3);
  lab.create(api::priorities, "@-high", "value: 100");
  const Value deployment = lab.offer(replicated("Deployment", "web", 4)).body;
  AWAIT(lab, lab.pods_named("web").size() == 4 && lab.free_pods("web") == 3);
  lab.submit({"train", 2, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}"});
  AWAIT(lab, lab.runs("train", 2) && lab.pods_named("web").size() == 4 && lab.free_pods("web") == 1);
  lab.end_pods("train");
  AWAIT(lab, lab.free_pods("web") == 3);
  lab.change(deployment, "spec: {replicas: 0}");
  AWAIT(lab, lab.workloads().size() == 1 && !lab.has_held_pods());
  CHECK(lab.history().unadmitted_pods().empty());
}

TEST_CASE("a StatefulSet is admitted and preempted as one, and holds no quota at zero") {
  AllKindsLab lab(3);
  Value manifest = replicated("StatefulSet", "db", 2);
  manifest.at("spec").at("podManagementPolicy") = "Parallel";
  const Value set = lab.offer(manifest).body;
  AWAIT(lab, lab.free_pods("db") == 2);
  CHECK(pod_sets_of(lab.workload("db")) == "main:2");
  CHECK_THAT(lab.refusal_of_patch(stateful_sets, "db", "spec: {replicas: 3}"),
             ContainsSubstring("admitted as one group"));

  CHECK_THAT(lab.refusal_of_patch(stateful_sets, "db",
                                  "spec: {template: {spec: {containers: [{name: main, image: none, "
                                  "resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}}]}}}"),
             ContainsSubstring("admitted as one group"));
  CHECK_THAT(
      lab.refusal_of_patch(stateful_sets, "db", "metadata: {labels: {kueue.x-k8s.io/queue-name: null}}"),
      ContainsSubstring("cannot be removed"));

  lab.block("urgent", 2);
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted" && lab.pods_named("db").size() == 2);
  CHECK(lab.free_pods("db") == 0);
  lab.remove(api::workloads, "urgent");
  AWAIT(lab, lab.free_pods("db") == 2);

  lab.change(set, "spec: {replicas: 0}");
  AWAIT(lab, lab.condition("db", "QuotaReserved") == "False/OnHold");
  lab.submit({"meanwhile", 3});
  AWAIT(lab, lab.runs("meanwhile", 3));
  lab.change(set, "spec: {replicas: 3}");
  AWAIT(lab, lab.condition("db", "QuotaReserved") == "False/Pending");
  lab.end_pods("meanwhile");
  AWAIT(lab, lab.free_pods("db") == 3);
  CHECK(lab.history().unadmitted_pods().empty());
  lab.remove(stateful_sets, "db");
  AWAIT(lab, lab.workload("db").is_null() && lab.pods_named("db").empty());
}

TEST_CASE("a StatefulSet that is scaled past the webhook keeps running") {
  AllKindsLab lab(9);
  Value manifest = replicated("StatefulSet", "db", 3);
  manifest.at("spec").at("podManagementPolicy") = "Parallel";
  REQUIRE(lab.offer(manifest).ok());
  AWAIT(lab, lab.free_pods("db") == 3);
  const std::string first(kube::uid_of(lab.pod("db-0")));
  const auto scale = [&](const char* replicas) {
    lab.cluster().kubectl(
        {"scale", "statefulset/db", "--namespace", lab.expand("@"), "--replicas", replicas});
  };
  scale("4");
  AWAIT(lab, lab.pods_named("db").size() == 4 && lab.has_logged("its StatefulSet has grown"));
  scale("2");
  AWAIT(lab, lab.pods_named("db").size() == 2 && pod_sets_of(lab.workload("db")) == "main:2");
  CHECK(kube::uid_of(lab.pod("db-0")) == first);
  CHECK(lab.history().peak_free_pods() == 3);
}

TEST_CASE("a StatefulSet goes on under a Workload that has the older form of name") {
  AllKindsLab lab(2);
  Value manifest = replicated("StatefulSet", "db", 0);
  const Value set = lab.offer(manifest).body;
  const std::string legacy = controller::workload_name(stateful_sets, "db", "");
  lab.create(api::workloads, legacy,
             fmt::format(R"(
    metadata:
      annotations: {{kueue.x-k8s.io/is-group-workload: 'true'}}
      ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: '{}'}}]
    spec: {{queueName: main, podSets: [{{name: main, count: 1, template: {}}}]}})",
                         kube::uid_of(set), to_json(set["spec"]["template"])));
  AWAIT(lab, lab.condition(legacy, "QuotaReserved") == "False/OnHold");
  lab.change(set, "spec: {replicas: 1}");
  AWAIT(lab, lab.free_pods("db") == 1);
  CHECK(kube::annotation_of(lab.pod("db-0"), api::workload_annotation) == legacy);
  CHECK(lab.workloads().size() == 1);
}

TEST_CASE("each replica of a LeaderWorkerSet has a Workload of its own") {
  AllKindsLab lab(4);
  lab.define_other_kinds();
  Value manifest =
      yaml("{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: llm}}");
  const Value pod_template = replicated("", "llm", 0)["spec"]["template"];
  manifest.at("spec") = Value::object(
      {{"replicas", 2},
       {"leaderWorkerTemplate",
        Value::object({{"size", 3}, {"leaderTemplate", pod_template}, {"workerTemplate", pod_template}})}});
  const Value set = lab.offer(manifest).body;
  // As its controller would.
  const auto make_pods = [&](int replica) {
    for (int worker = 0; worker < 3; ++worker) {
      Value pod = set["spec"]["leaderWorkerTemplate"][worker == 0 ? "leaderTemplate" : "workerTemplate"];
      merge(pod, yaml(fmt::format(R"(
        metadata:
          labels:
            leaderworkerset.sigs.k8s.io/name: llm
            leaderworkerset.sigs.k8s.io/group-index: '{}'
            leaderworkerset.sigs.k8s.io/worker-index: '{}')",
                                  replica, worker)));
      lab.create(api::pods, fmt::format("llm-{}-{}", replica, worker), to_json(pod));
    }
  };
  AWAIT(lab, lab.condition("llm-0", "Admitted") == "True/Admitted" ||
                 lab.condition("llm-1", "Admitted") == "True/Admitted");
  make_pods(0);
  make_pods(1);
  AWAIT(lab, lab.pods_named("llm").size() == 6 && lab.free_pods("llm") == 3);
  CHECK(pod_sets_of(lab.workload("llm-1")) == "leader:1 worker:2");
  const int running = lab.free_pods("llm-0") == 3 ? 0 : 1;
  CHECK(kube::label_of(lab.pod(fmt::format("llm-{}-0", running)), api::pod_set_label) == "leader");

  lab.block("urgent", 4);
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted" && lab.pods_named("llm").size() == 3);
  make_pods(running);
  lab.remove(api::workloads, "urgent");
  lab.set_quota("main", "nominalQuota: 6");
  AWAIT(lab, lab.free_pods("llm") == 6);

  lab.change(set, "spec: {replicas: 1}");
  for (const std::string& name : lab.pods_named("llm-1")) lab.remove(api::pods, name);
  AWAIT(lab, lab.workload("llm-1").is_null());
  CHECK(lab.free_pods("llm") == 3);
  CHECK(lab.history().unadmitted_pods().empty());
}

}  // namespace
}  // namespace kueuec::testing
