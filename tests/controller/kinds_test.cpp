// The kinds of job that can be suspended. Their operators do not run here, so the tests set the status that
// those would, which the kinds' own schemas check.

#include <ranges>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/field.h"
#include "runtime/controller/api/conditions.h"
#include "tests/controller/all_kinds_lab.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr kube::Resource runtimes{"trainer.kubeflow.org", "v1alpha1", "clustertrainingruntimes",
                                  "ClusterTrainingRuntime"};
constexpr int cpus = 64;

/// The queue has memory too, and no GPU.
struct LabWithMemory : AllKindsLab {
  LabWithMemory() : AllKindsLab(cpus) {
    patch(api::cluster_queues, "@-main",
          fmt::format(R"(
      spec:
        resourceGroups:
          - coveredResources: [cpu, memory]
            flavors: [{{name: @, resources: [{{name: cpu, nominalQuota: {}}}, {{name: memory, nominalQuota: 1Ti}}]}}])",
                      cpus));
    patch(api::flavors, "@", "spec: {tolerations: [{key: spot, operator: Exists}]}");
  }
};

struct Trainers : LabWithMemory {
  Trainers() {
    define_other_kinds();
    api().call(&kube::Client::create, runtimes, corpus_jobs("trainjob-runtime-deepspeed.yaml").front());
  }
};

std::string with_condition(std::string_view type, std::string_view status = "True") {
  return fmt::format(
      "conditions: [{{type: {}, status: '{}', reason: Set, message: said, lastTransitionTime: "
      "'2026-01-01T00:00:00Z'}}]",
      type, status);
}

/// A job of one kind, and the insides of its status at each stage.
struct KindCase {
  Value manifest;
  std::string running;
  std::string stopped;
  /// Empty for a kind that never ends.
  std::string succeeded;
};

KindCase kubeflow_kind_case(std::string_view file) {
  Value manifest = corpus_jobs(file).front();
  // As it stands, its `cpu: 0.5` is refused.
  if (manifest["kind"].text() == "XGBoostJob") {
    for (const char* role : {"Master", "Worker"})
      manifest.at("spec")
          .at("xgbReplicaSpecs")
          .at(role)
          .at("template")
          .at("spec")
          .at("containers")
          .mutable_items()
          .front()
          .at("resources")
          .at("requests")
          .at("cpu") = "500m";
  }
  return {std::move(manifest), "replicaStatuses: {Worker: {active: 1}}, " + with_condition("Running"),
          "replicaStatuses: {Worker: {active: 0}}", with_condition("Succeeded")};
}

std::string job_counts(std::string_view key, std::string_view first, std::string_view second, int active) {
  const std::string rest =
      fmt::format("active: {0}, ready: {0}, succeeded: 0, failed: 0, suspended: 0", active);
  return fmt::format("{0}: [{{name: {1}, {3}}}, {{name: {2}, {3}}}]", key, first, second, rest);
}

Value train_job() {
  return yaml(R"(
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: deepspeed-distributed}
      trainer: {numNodes: 3, resourcesPerNode: {requests: {cpu: 2}}}
      runtimePatches:
        - manager: example.com/user
          trainingRuntimeSpec:
            template:
              spec:
                replicatedJobs:
                  - {name: node, template: {spec: {template: {spec: {tolerations: [{key: own, operator: Exists}]}}}}})");
}

/// Without its empty map of labels, which does not come back.
Value ray_cluster() {
  Value cluster = corpus_jobs("raycluster-basic.yaml").front();
  cluster.at("spec").at("headGroupSpec").at("template").erase("metadata");
  return cluster;
}

KindCase kind_case_of(std::string_view kind) {
  if (kind == "jobset") {
    return {corpus_jobs("jobset-basic.yaml").front(),
            job_counts("replicatedJobsStatus", "workers", "driver", 1),
            job_counts("replicatedJobsStatus", "workers", "driver", 0), with_condition("Completed")};
  }
  if (kind == "trainjob") {
    return {train_job(), job_counts("jobsStatus", "node", "launcher", 1),
            job_counts("jobsStatus", "node", "launcher", 0), with_condition("Complete")};
  }
  if (kind == "raycluster") return {ray_cluster(), "state: ready", "state: suspended"};
  if (kind == "rayjob") {
    return {corpus_jobs("rayjob-basic.yaml").back(),
            "jobDeploymentStatus: Running, rayClusterStatus: {state: ready}",
            "jobDeploymentStatus: Suspended", "jobDeploymentStatus: Complete, jobStatus: SUCCEEDED"};
  }
  if (kind == "rayservice") {
    Value service = yaml("{apiVersion: ray.io/v1, kind: RayService, metadata: {name: serve}}");
    service.at("spec").at("rayClusterConfig") = ray_cluster()["spec"];
    return {std::move(service), with_condition("Ready"), with_condition("Ready", "False")};
  }
  if (kind == "appwrapper") {
    const std::string rest =
        "status: 'True', reason: Set, message: said, lastTransitionTime: '2026-01-01T00:00:00Z'";
    return {corpus_jobs("appwrapper-pytorchjob.yaml").front(),
            fmt::format(
                "phase: Running, conditions: [{{type: QuotaReserved, {0}}}, {{type: PodsReady, {0}}}]", rest),
            "phase: Suspended, " + with_condition("QuotaReserved", "False"), "phase: Succeeded"};
  }
  return kubeflow_kind_case(fmt::format("{}.yaml", kind));
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  return std::ranges::distance(std::views::split(text, part)) - 1;
}

/// Without what starting a job leaves behind and changes nothing.
Value as_written(Value spec) {
  spec.erase("submitterPodTemplate");
  if (!spec["runtimePatches"].is_null()) spec.at("runtimePatches").mutable_items().resize(1);
  return spec;
}

void live_through(AllKindsLab& lab, const KindCase& kind_case) {
  lab.block("before", cpus);
  AWAIT(lab, lab.condition("before", "Admitted") == "True/Admitted");
  const kube::Reply created = lab.offer(kind_case.manifest);
  INFO(created.message);
  REQUIRE(created.ok());
  const Value& job = created.body;
  const std::string name(kube::name_of(job));
  const auto spec = [&] { return to_json(lab.stored(job)["spec"]); };
  const auto is_suspended = [&] {
    return spec().contains(R"("suspend":true)") || spec().contains(R"("paused":true)");
  };
  const auto is_started = [&] {
    return !is_suspended() && occurrences(spec(), lab.expand(R"("pool":"@")")) ==
                                  lab.workload(name)["spec"]["podSets"].items().size();
  };
  const auto set_status = [&](const std::string& status) { lab.set_status(job, '{' + status + '}'); };
  AWAIT(lab, !lab.workload(name).is_null());
  CHECK(is_suspended());

  lab.remove(api::workloads, "before");
  AWAIT(lab, is_started());
  set_status(kind_case.running);
  AWAIT(lab, lab.condition(name, "PodsReady") == "True/Started");

  lab.block("urgent", cpus);
  AWAIT(lab, is_suspended());
  CHECK(lab.condition(name, "QuotaReserved") == "True/QuotaReserved");
  CHECK(spec().contains("pool"));
  set_status(kind_case.stopped);
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted");
  CHECK_FALSE(spec().contains("pool"));
  CHECK(to_json(as_written(lab.stored(job)["spec"])) == to_json(as_written(job["spec"])));

  const std::string uid(kube::uid_of(lab.workload(name)));
  lab.remove(api::workloads, "urgent");
  AWAIT(lab, is_started());
  CHECK(kube::uid_of(lab.workload(name)) == uid);
  if (kind_case.succeeded.empty()) return;
  set_status(kind_case.succeeded);
  AWAIT(lab, lab.condition(name, "Finished") == "True/Succeeded");
}

TEST_CASE("each kind waits, starts, is preempted and restored, starts again and finishes") {
  const char* kind = GENERATE("jobset", "pytorchjob-basic", "tfjob", "xgboostjob", "paddlejob", "jaxjob",
                              "mpijob-basic", "trainjob", "raycluster", "rayjob", "rayservice", "appwrapper");
  CAPTURE(kind);
  const KindCase kind_case = kind_case_of(kind);
  Trainers lab;
  live_through(lab, kind_case);
}

TEST_CASE("a SparkApplication waits, starts, is preempted and restored, starts again and finishes") {
  LabWithMemory lab;
  define_without_schema(lab.cluster(),
                        {"sparkoperator.k8s.io", "v1beta2", "sparkapplications", "SparkApplication"});
  Value application = yaml(R"(
    apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    metadata: {name: etl}
    spec:
      type: Scala
      mode: cluster
      sparkVersion: 4.0.0
      mainApplicationFile: local:///etl.jar
      driver: {cores: 1, memory: 1g}
      executor: {instances: 3, cores: 2, memory: 4g, tolerations: [{key: own, operator: Exists}]})");
  const auto in_state = [](std::string_view state) {
    return fmt::format("driverInfo: {{}}, applicationState: {{state: {}}}", state);
  };
  live_through(lab, {application, in_state("RUNNING"), in_state("SUSPENDED"), in_state("COMPLETED")});
  CHECK(pod_sets_of(lab.workload("etl")) == "driver:1 executor:3");

  merge(application, yaml("{metadata: {name: growing}, spec: {dynamicAllocation: {enabled: true}}}"));
  CHECK_THAT(lab.offer(application).message, ContainsSubstring("dynamic allocation"));
}

TEST_CASE("a kind that an administrator describes is queued, once its definition appears") {
  AllKindsLab lab(cpus);
  define_without_schema(lab.cluster(), {"example.com", "v1", "renders", "Render"});
  const Value render = yaml(contents_of(source_path("examples/further-kind/render.yaml")));
  live_through(lab, {render, "running: 4", "running: 0", "phase: Done"});
  CHECK(pod_sets_of(lab.workload("trailer")) == "director:1 frames:3");

  Value malformed = render;
  merge(malformed, yaml("{metadata: {name: bad}, spec: {farms: [{name: a, machines: many}]}}"));
  CHECK_THAT(lab.offer(malformed).message, ContainsSubstring("needs the field `pod`"));
}

/// In the terms of `pod-sets.json`, with each quantity in one spelling.
Value as_recorded(const Value& containers) {
  Value recorded;
  for (const Value& container : containers.items()) {
    Value resources = container["name"].is_null() ? container : container["resources"];
    for (const char* key : {"requests", "limits"}) {
      Diagnostics ignored;
      for (const auto& [name, amount] : Field(resources[key], key, ignored).resources())
        resources.at(key).at(name) = fmt::format("{}", amount.nanos());
    }
    recorded.mutable_items().push_back(resources.is_null() ? Value::object() : resources);
  }
  return recorded;
}

TEST_CASE("every job of the corpus gets the pod sets that Kueue gave it") {
  const Value all = parse_json(contents_of(corpus_path("manifests/jobs/pod-sets.json"))).value();
  Trainers lab;
  lab.patch(api::cluster_queues, "@-main", "spec: {stopPolicy: Hold}");
  for (const char* priority : {"development", "training-priority"})
    lab.api().call(
        &kube::Client::create, api::priorities,
        yaml(fmt::format("{{apiVersion: {}, kind: WorkloadPriorityClass, metadata: {{name: {}}}, value: 1}}",
                         api::priorities.api_version(), priority)));
  int count = 0;
  for (const auto& [file, recorded, span] : all.members()) {
    CAPTURE(file);
    const Value& expected = recorded.items().front();
    std::vector<Value> documents = corpus_jobs(file);
    Value manifest =
        *std::ranges::find(documents, expected["kind"], [](const Value& each) { return each["kind"]; });
    // An AppWrapper's pod sets are named after it.
    if (expected["kind"].text() != "AppWrapper")
      manifest.at("metadata").at("name") = fmt::format("job{}", count);
    const kube::Reply created = lab.offer(manifest);
    REQUIRE(created.message.empty());
    const std::string name(kube::name_of(created.body));
    AWAIT(lab, !lab.workload(name).is_null());

    const std::span<const Value> pod_sets = lab.workload(name)["spec"]["podSets"].items();
    REQUIRE(pod_sets.size() == expected["podSets"].items().size());
    for (const auto& [ours, theirs] : std::views::zip(pod_sets, expected["podSets"].items())) {
      CAPTURE(to_json(ours), to_json(theirs));
      for (const char* key : {"name", "count", "minCount", "topologyRequest"})
        CHECK(ours[key] == theirs[key]);
      for (const char* key : {"containers", "initContainers"})
        CHECK(as_recorded(ours["template"]["spec"][key]) == as_recorded(theirs[key]));
    }
    ++count;
  }
  CHECK(count == 26);
}

std::string owned_by(const Value& owner) {
  return fmt::format(
      "metadata: {{ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, uid: '{}', controller: true}}]}}",
      owner["apiVersion"].text(), owner["kind"].text(), kube::name_of(owner), kube::uid_of(owner));
}

TEST_CASE("only the topmost owner that is queued gets a Workload") {
  Trainers lab;
  const Value train = lab.offer(train_job()).body;
  // While it waits, its parts are rightly suspended.
  AWAIT(lab, lab.condition("train", "Admitted") == "True/Admitted");
  Value job_set = corpus_jobs("jobset-basic.yaml").front();
  merge(job_set, yaml(owned_by(train)));
  Value job = lab.job_manifest({"part", 1, "main", "spec: {suspend: false}"});
  merge(job, yaml(owned_by(lab.offer(job_set).body)));
  REQUIRE(lab.offer(job).ok());

  // A CronJob is not queued, so each of its Jobs is.
  const Scratch scratch;
  const std::string cron = scratch.write(
      "cron.json", to_json(Value::object({{"apiVersion", "batch/v1"},
                                          {"kind", "CronJob"},
                                          {"metadata", yaml("name: nightly")},
                                          {"spec", corpus_jobs("cronjob.yaml").front()["spec"]}})));
  lab.cluster().kubectl({"create", "--namespace", lab.expand("@"), "--filename", cron});
  lab.cluster().kubectl(
      {"create", "job", "tonight", "--namespace", lab.expand("@"), "--from=cronjob/nightly"});
  AWAIT(lab, lab.waits("tonight"));
  CHECK(pod_sets_of(lab.workload("tonight")) == "main:3");

  // Longer than a job waits for its owner to be seen.
  const auto later = kube::Clock::now() + std::chrono::seconds(6);
  AWAIT(lab, kube::Clock::now() > later);
  CHECK(pod_sets_of(lab.workload("train")) == "node:2 launcher:1");
  CHECK(lab.workloads().size() == 2);
  CHECK_FALSE(lab.job("part")["spec"]["suspend"].is_true());
}

TEST_CASE("a JobSet gives back the quota of the Jobs that have succeeded") {
  Trainers lab;
  const Value job = lab.offer(corpus_jobs("jobset-basic.yaml").front()).body;
  const std::string name(kube::name_of(job));
  AWAIT(lab, lab.condition(name, "Admitted") == "True/Admitted");
  lab.set_status(
      job,
      "{replicatedJobsStatus: [{name: driver, active: 0, ready: 0, succeeded: 1, failed: 0, suspended: 0}]}");
  AWAIT(lab, to_json(lab.workload(name)["status"]["reclaimablePods"]) == R"([{"count":1,"name":"driver"}])");
}

/// A RayService that has started, with the RayCluster `old` that KubeRay would have made for it.
struct Serving : Trainers {
  explicit Serving(std::string_view metadata = "{}") {
    merge(service.at("metadata"), yaml(metadata));
    const kube::Reply made = offer(service);
    REQUIRE(made.ok());
    AWAIT(*this, has_event("serve", "Started"));
    cluster_object.at("metadata") = Value::object(
        {{"name", "old"}, {"ownerReferences", Value::Array{kube::controller_reference(made.body)}}});
    set_status(service,
               fmt::format("{{activeServiceStatus: {{rayClusterName: old}}, observedGeneration: {}}}",
                           stored(service)["metadata"]["generation"].text()));
    REQUIRE(offer(cluster_object).ok());
  }

  bool is_old_cluster_suspended() { return stored(cluster_object)["spec"]["suspend"].is_true(); }

  Value service = kind_case_of("rayservice").manifest;
  Value cluster_object = ray_cluster();
};

TEST_CASE(
    "a RayService whose change needs a second cluster is queued again, and its first cluster is stopped") {
  Serving lab;
  const std::string first(kube::uid_of(lab.workload("serve")));
  Value changed = lab.stored(lab.service);
  changed.erase("status");
  changed.at("metadata") = yaml("name: serve");
  Value& spec = changed.at("spec").at("rayClusterConfig");
  Value& container =
      spec.at("headGroupSpec").at("template").at("spec").at("containers").mutable_items().front();
  SECTION("an image") { container.at("image") = "newer"; }
  SECTION("a variable") { container.at("env") = yaml("[{name: A, value: b}]"); }
  SECTION("the version of Ray") { spec.at("rayVersion") = "9.9.9"; }
  lab.change(lab.service, to_json(changed));
  AWAIT(lab, lab.condition("serve", "Admitted") == "True/Admitted" &&
                 kube::uid_of(lab.workload("serve")) != first);
  CHECK(lab.is_old_cluster_suspended());
}

TEST_CASE("a RayService never runs a second cluster without quota for it") {
  const bool is_elastic = GENERATE(false, true);
  Serving lab(is_elastic ? "annotations: {kueue.x-k8s.io/elastic-job: 'true'}" : "{}");
  const auto admitted_heads = [&] {
    std::int64_t heads = 0;
    for (const Value& workload : lab.workloads() | std::views::values) {
      if (condition_of(workload, "Finished").empty())
        heads +=
            controller::entry_named(workload["status"]["admission"]["podSetAssignments"], "head")["count"]
                .integer()
                .value_or(0);
    }
    return heads;
  };
  lab.set_status(lab.service, "{pendingServiceStatus: {rayClusterName: new}}");
  AWAIT(lab, is_elastic ? admitted_heads() == 2 : lab.is_old_cluster_suspended());
  CHECK(lab.is_old_cluster_suspended() == !is_elastic);
}

TEST_CASE("a RayService's first cluster is stopped with it, and started with it, before it has ever served") {
  Serving lab;
  lab.set_status(lab.service, "{activeServiceStatus: null, pendingServiceStatus: {rayClusterName: old}}");
  lab.block("urgent", cpus);
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted");
  CHECK(lab.is_old_cluster_suspended());
  lab.remove(api::workloads, "urgent");
  AWAIT(lab, !lab.stored(lab.service)["spec"]["rayClusterConfig"]["suspend"].is_true());
  lab.set_status(lab.service, fmt::format("{{observedGeneration: {}}}",
                                          lab.stored(lab.service)["metadata"]["generation"].text()));
  AWAIT(lab, !lab.is_old_cluster_suspended());
}

TEST_CASE("a TrainJob that overrides only CPU is charged its runtime's GPUs") {
  Trainers lab;
  Value runtime = corpus_jobs("trainjob-runtime-deepspeed.yaml").front();
  runtime.at("metadata") = Value::object({{"name", lab.expand("@")}});
  Value& node =
      controller::entry_in(runtime.at("spec").at("template").at("spec").at("replicatedJobs"), "name", "node");
  controller::entry_in(node.at("template").at("spec").at("template").at("spec").at("containers"), "name",
                       "node")
      .at("resources") = yaml("limits: {nvidia.com/gpu: 8}");
  lab.api().must(&kube::Client::create, runtimes, runtime);
  Value job = train_job();
  job.at("spec").at("runtimeRef").at("name") = lab.expand("@");
  REQUIRE(lab.offer(job).ok());
  AWAIT(lab, lab.why_waiting("train").contains("nvidia.com/gpu"));
}

TEST_CASE("a job that cannot be understood gets an event, and harms no other") {
  Trainers lab;
  Value orphan = train_job();
  merge(orphan, yaml("{metadata: {name: orphan}, spec: {runtimeRef: {name: late, kind: TrainingRuntime}}}"));
  REQUIRE(lab.offer(orphan).ok());
  lab.submit({"other", 1});
  AWAIT(lab, lab.runs("other", 1) && lab.has_event("orphan", "ErrWorkloadCompose"));
  CHECK(lab.has_logged("its runtime `late` does not exist"));

  constexpr kube::Resource own_runtimes{runtimes.group, runtimes.version, "trainingruntimes",
                                        "TrainingRuntime"};
  lab.create(own_runtimes, "late",
             to_json(Value::object({{"spec", corpus_jobs("trainjob-runtime-torch.yaml").front()["spec"]}})));
  AWAIT(lab, pod_sets_of(lab.workload("orphan")) == "node:3");
}

TEST_CASE("the webhook refuses a job whose pods would escape its quota") {
  Trainers lab;
  Value ray_job = corpus_jobs("rayjob-basic.yaml").back();
  ray_job.at("spec").erase("shutdownAfterJobFinishes");
  CHECK_THAT(lab.offer(ray_job).message, ContainsSubstring("shutdownAfterJobFinishes"));
  Value cluster = corpus_jobs("raycluster-basic.yaml").front();
  cluster.at("spec").at("enableInTreeAutoscaling") = true;
  CHECK_THAT(lab.offer(cluster).message, ContainsSubstring("the autoscaler needs"));
  Value torch = corpus_jobs("pytorchjob-basic.yaml").front();
  const Value worker = torch["spec"]["pytorchReplicaSpecs"]["Worker"];
  torch.at("spec").at("pytorchReplicaSpecs").at("Helper") = worker;
  CHECK_THAT(lab.offer(torch).message, ContainsSubstring("`Helper` is not one of the roles"));
}

}  // namespace
}  // namespace kueuec::testing
