// What a job of each kind asks for. The controller's tests compare the corpus's jobs with Kueue's own
// Workloads.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/yaml.h"
#include "compiler/jobs/job_documents.h"
#include "compiler/jobs/requests.h"
#include "tests/compiler/loaded.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

/// `name:count*cpu` for each pod set, and `; ` between workloads. For bad input, the first error.
std::string pod_sets_in(const std::string& text) {
  Sources sources;
  Diagnostics diagnostics;
  JobDocuments jobs(JobDocuments::Unlabelled::Keep);
  for (const Value& document : read_yaml(sources, sources.add("jobs", text), diagnostics)) jobs.add(document);
  std::string said;
  for (const Workload& workload : jobs.read(diagnostics)) {
    said += (said.empty() ? "" : "; ") + workload.unmodelled;
    for (PodSetSpec& pod_set : to_spec(workload, Policy()).pod_sets) {
      if (!said.empty() && !said.ends_with(' ')) said += ' ';
      said +=
          fmt::format("{}:{}*{}", pod_set.name, pod_set.count, show_amount(pod_set.requests["cpu"], "cpu"));
    }
  }
  return diagnostics.has_errors() ? diagnostics.all().front().message : said;
}

std::string read_corpus(std::initializer_list<std::string_view> files) {
  std::string text;
  for (const std::string_view file : files)
    text += "\n---\n" + contents_of(corpus_path("manifests/jobs") / file);
  return pod_sets_in(text);
}

std::string pod_of(std::string_view cpu) {
  return fmt::format("{{spec: {{containers: [{{name: node, resources: {{requests: {{cpu: {}}}}}}}]}}}}", cpu);
}

TEST_CASE("the corpus's jobs for which Kueue's answer is not on record") {
  // A skip from inside a CHECK would count as a failure.
  corpus_path("manifests/jobs");
  CHECK(read_corpus({"cronjob.yaml"}) == "main:3*1");
  CHECK(read_corpus({"deployment-basic.yaml"}) == "main:1*100m");
  CHECK(read_corpus({"deployment-gke-inference.yaml"}) == "main:1*4");
  CHECK(read_corpus({"deployment-hyperpod.yaml"}) == "main:1*0");
  CHECK(read_corpus({"statefulset-basic.yaml"}) == "main:3*100m");
  CHECK(read_corpus({"leaderworkerset-basic.yaml"}) == "leader:1*100m worker:2*200m");
  CHECK(read_corpus({"leaderworkerset-tas.yaml"}) == "leader:1*100m worker:2*200m");
  CHECK(read_corpus({"pod-single.yaml"}) == "main:1*3");
  CHECK_THAT(read_corpus({"pod-group.yaml"}), Catch::Matchers::Matches(R"([0-9a-f]{8}:2\*3)"));
  CHECK(read_corpus({"xgboostjob.yaml"}) == "master:1*500m worker:2*500m");
  CHECK(read_corpus({"rayjob-kaiwo.yaml"}).starts_with("head:1*2 default-worker-group:2*"));
  CHECK(read_corpus({"trainjob-flux.yaml", "trainjob-runtime-flux.yaml"}) == "node:2*0");
  CHECK(read_corpus({"trainjob-runtime-flux.yaml", "trainjob-flux-gpus.yaml"}) == "node:2*0");
  CHECK(read_corpus({"trainjob-flux.yaml"}) ==
        "its ClusterTrainingRuntime `flux-distributed` is not in the input");
}

TEST_CASE("a TrainJob sizes its runtime's trainer") {
  const auto train = [](std::string_view ml_policy, std::string_view trainer) {
    return pod_sets_in(fmt::format(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {{name: r}}
spec:
  mlPolicy: {1}
  template:
    spec:
      replicatedJobs:
        - {{name: node, template: {{spec: {{parallelism: 2, template: {0}}}}}}}
        - name: launcher
          template:
            metadata: {{labels: {{trainer.kubeflow.org/trainjob-ancestor-step: trainer}}}}
            spec: {{template: {0}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: t}}
spec: {{runtimeRef: {{name: r, kind: TrainingRuntime}}, trainer: {2}}})",
                                   pod_of("1"), ml_policy, trainer));
  };
  const char* larger = "{numNodes: 5, resourcesPerNode: {requests: {cpu: 4}}}";
  CHECK(train("{numNodes: 3}", "{}") == "node:2*1 launcher:3*1");
  CHECK(train("{numNodes: 3, torch: {}}", larger) == "node:2*1 launcher:5*4");
  // What it does not override stays.
  CHECK(train("{torch: {}}", "{resourcesPerNode: {requests: {memory: 1Gi}}}") == "node:2*1 launcher:1*1");
  CHECK(train("{mpi: {}}", larger) == "node:5*1 launcher:1*4");
  CHECK(train("{mpi: {runLauncherAsNode: true}}", larger) == "node:4*4 launcher:1*4");
}

TEST_CASE("what KubeRay adds is charged too") {
  const auto ray_job = [](std::string_view job, std::string_view cluster) {
    return pod_sets_in(fmt::format(R"(
      apiVersion: ray.io/v1
      kind: RayJob
      metadata: {{name: r}}
      spec:
        {1}
        rayClusterSpec:
          {2}
          headGroupSpec: {{template: {0}}}
          workerGroupSpecs: [{{groupName: Pod-Slice, replicas: 2, numOfHosts: 4, template: {0}}}])",
                                   pod_of("100m"), job, cluster));
  };
  CHECK(ray_job("", "") == "head:1*100m pod-slice:8*100m submitter:1*500m");
  CHECK(ray_job("submissionMode: SidecarMode", "") == "head:1*600m pod-slice:8*100m");
  CHECK(ray_job("submissionMode: HTTPMode", "enableInTreeAutoscaling: true") ==
        "head:1*600m pod-slice:8*100m");
  CHECK(ray_job("submissionMode: HTTPMode", "gcsFaultToleranceOptions: {}") ==
        "head:1*200m pod-slice:8*100m");
  CHECK(ray_job("clusterSelector: {a: b}", "").empty());
}

TEST_CASE("an AppWrapper's pod sets are declared, or else inferred") {
  const auto wrap = [](std::string_view path) {
    return pod_sets_in(fmt::format(R"(
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {{name: w}}
      spec:
        components:
          - template: {{apiVersion: v1, kind: Service}}
          - template: {{apiVersion: apps/v1, kind: Deployment, spec: {{replicas: 3, template: {0}}}}}
          - podSets: [{{path: "{1}", replicas: 2}}]
            template: {{apiVersion: example.com/v1, kind: Thing, spec: {{parts: [{0}]}}}})",
                                   pod_of("1"), path));
  };
  CHECK(wrap("template.spec.parts[0]") == "w-0:3*1 w-1:2*1");
  CHECK(wrap("template.spec.parts[1]") == "`path` does not lead to a pod template");
}

TEST_CASE("the pods of a group are one workload, and must agree") {
  const auto pod = [](std::string_view name, std::string_view cpu, int size) {
    return fmt::format(R"(---
apiVersion: v1
kind: Pod
metadata:
  name: {}
  labels: {{kueue.x-k8s.io/pod-group-name: g}}
  annotations: {{kueue.x-k8s.io/pod-group-total-count: "{}", kueue.x-k8s.io/role-hash: cpus-{}}}
<<: {}
)",
                       name, size, cpu, pod_of(cpu));
  };
  CHECK(pod_sets_in(pod("a", "1", 3) + pod("b", "2", 3) + pod("c", "1", 3)) == "cpus-1:2*1 cpus-2:1*2");
  std::string lone = pod("a", "1", 8);
  CHECK(pod_sets_in(lone).starts_with("its group has 8 pods, and the input has 1"));
  CHECK(pod_sets_in(lone.replace(lone.find("name: a"), 4, "generateName")) == "cpus-1:8*1");
  CHECK(pod_sets_in(pod("a", "1", 3) + pod("b", "2", 3))
            .starts_with("its group has 3 pods, and the input has 2"));
  CHECK_THAT(pod_sets_in(pod("a", "1", 2) + pod("b", "1", 3)), ContainsSubstring("disagree"));
}

TEST_CASE("a description in any file of the input makes a further kind a sample") {
  const std::string job = source_path("examples/further-kind/render.yaml");
  CHECK_THAT(load_paths({job}).policy().samples.front().unmodelled,
             ContainsSubstring("no JobKind describes that"));
  const Loaded loaded = load_paths({job}, {source_path("examples/further-kind/kind.yaml")});
  const Workload& sample = loaded.policy().samples.front();
  CHECK(sample.unmodelled.empty());
  CHECK(sample.pod_sets.back().count == 3);
  CHECK_FALSE(sample.meta.is_context);
}

TEST_CASE("a bad description, or a job that does not fit its description, is refused") {
  const std::string kind = contents_of(source_path("examples/further-kind/kind.yaml"));
  const std::string both = kind + "---\n" + contents_of(source_path("examples/further-kind/render.yaml"));
  const auto with = [&](std::string_view from, std::string_view to) {
    return pod_sets_in(std::string(both).replace(both.find(from), from.size(), to));
  };
  CHECK(pod_sets_in(both) == "director:1*1 frames:3*2");
  CHECK_THAT(with("spec.paused", "spec..paused"), ContainsSubstring("must be a path"));
  CHECK_THAT(with("spec.director", "spec.*"), ContainsSubstring("cannot have a `*`"));
  CHECK_THAT(with("active:", "ready:"), ContainsSubstring("`active` must say"));
  CHECK_THAT(with("suspend:", "minCount: spec.least\n  suspend:"), ContainsSubstring("built in"));
  CHECK_THAT(with("example.com/v1, kind: Render", "batch/v1, kind: Job"), ContainsSubstring("built in"));
  CHECK_THAT(with("machines: 3", "machines: many"), ContainsSubstring("`machines`"));
  CHECK_THAT(with("machines: 3", "machnes: 3"), ContainsSubstring("machnes"));
  CHECK_THAT(with("count: machines", "count: [machines, 1000000000]"), ContainsSubstring("more pods than"));
}

TEST_CASE("what a queued job has made is not a sample of its own") {
  const std::string job = fmt::format(R"(
apiVersion: batch/v1
kind: Job
metadata: {{name: j, uid: u}}
spec: {{template: {0}}}
---
apiVersion: v1
kind: Pod
metadata: {{name: p, ownerReferences: [{{uid: u, controller: true}}]}}
<<: {0})",
                                      pod_of("1"));
  CHECK(pod_sets_in(job) == "main:1*1");
  CHECK(pod_sets_in(std::string(job).replace(job.find("true"), 4, "false")) == "main:1*1; main:1*1");
}

TEST_CASE("pods that a job will have are never passed over in silence") {
  const auto job = [](std::string_view type, const std::string& spec) {
    return pod_sets_in(fmt::format("{{{}, metadata: {{name: j}}, spec: {}}}", type, spec));
  };
  const auto ray = [&](std::string_view key) {
    return job(
        "apiVersion: ray.io/v1, kind: RayCluster",
        fmt::format(
            "{{headGroupSpec: {{template: {0}}}, {1}: [{{groupName: g, minReplicas: 5, template: {0}}}]}}",
            pod_of("1"), key));
  };
  CHECK(ray("workerGroupSpecs") == "head:1*1 g:5*1");
  CHECK_THAT(ray("workerGroupSpec"), ContainsSubstring("has no field `workerGroupSpec`"));
  CHECK_THAT(job("apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper",
                 "{components: [{template: {apiVersion: kubeflow.org/v1, kind: TFJob}}]}"),
             ContainsSubstring("its TFJob declares no `podSets`"));
  const Loaded parts = load(R"(
    apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: j}
    spec: {replicatedJobs: [{name: a, template: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}}}]})");
  CHECK_THAT(parts.policy().samples.at(0).unmodelled, ContainsSubstring("queued one by one"));
}

}  // namespace
}  // namespace kueuec::testing
