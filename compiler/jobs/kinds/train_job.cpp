// Kubeflow Trainer's TrainJob, which becomes a JobSet.

#include <algorithm>

#include <fmt/format.h>

#include "built_in_kinds.h"
#include "compiler/jobs/pod_sets.h"

namespace kueuec {
namespace {

constexpr std::string_view train_job_description = R"yaml(
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: trainer.kubeflow.org/trainjob}
spec:
  resource: {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, plural: trainjobs}
  companions:
    - {apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, plural: clustertrainingruntimes}
    - {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, plural: trainingruntimes}
  suspend: spec.suspend
  managedBy: {at: spec.managedBy, default: trainer.kubeflow.org/trainjob-controller}
  active: {at: status.jobsStatus.*.active}
  succeeded: {condition: Complete}
  failed: {condition: Failed}
)yaml";

constexpr std::string_view step_label = "trainer.kubeflow.org/trainjob-ancestor-step";
/// The name of the trainer's container, and of the replicated job of an MPI runtime's workers.
constexpr std::string_view node = "node";

/// A strategic merge patch, as far as a runtime patch can hold one: lists of named things merge by name.
void merge(Value& target, const Value& patch) {
  if (patch.type() == Value::Type::Object) {
    for (const Member& member : patch.members()) merge(target.at(member.key), member.value);
  } else if (patch.items().empty() || patch.items().front()["name"].is_null()) {
    if (!patch.is_null()) target = patch;
  } else {
    for (const Value& item : patch.items()) {
      Value::Array& items = target.mutable_items();
      const auto same =
          std::ranges::find(items, item["name"], [](const Value& each) { return each["name"]; });
      merge(same == items.end() ? items.emplace_back() : *same, item);
    }
  }
}

void apply_patches(const Value& train_job, Value& replicated) {
  for (const Value& patch : train_job["spec"]["runtimePatches"].items()) {
    for (const Value& part : patch["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"].items()) {
      if (part["name"] == replicated["name"]) merge(replicated.at("template"), part["template"]);
    }
  }
}

/// Key by key, as Trainer does since 2.3.
void merge_resources(Value& pod_spec, const Value& resources) {
  for (Value& container : pod_spec.at("containers").mutable_items()) {
    if (container["name"].text() != node) continue;
    for (const std::string_view side : {"requests", "limits"}) {
      if (!resources[side].is_null()) merge(container.at("resources").at(side), resources[side]);
    }
  }
}

void size(Value& replicated, const Field& trainer, const Value& ml_policy) {
  const bool is_trainer = replicated["template"]["metadata"]["labels"][step_label].text() == "trainer";
  const bool is_node = replicated["name"].text() == node;
  const bool is_mpi = !ml_policy["mpi"].is_null();
  const bool launcher_is_node = ml_policy["mpi"]["runLauncherAsNode"].is_true();

  Value count = is_trainer && !ml_policy.is_null() ? ml_policy["numNodes"]
                                                   : replicated["template"]["spec"]["parallelism"];
  if (const std::optional<std::int32_t> nodes = trainer["numNodes"].int32();
      nodes && (is_mpi ? is_node : is_trainer))
    count = launcher_is_node ? std::max(*nodes, 2) - 1 : *nodes;
  if (is_trainer) replicated.at("replicas") = 1;

  Value& spec = replicated.at("template").at("spec");
  spec.at("parallelism") = std::move(count);
  spec.erase("completions");
  if (!ml_policy.is_null() && (is_trainer || (launcher_is_node && is_node)))
    merge_resources(spec.at("template").at("spec"), trainer["resourcesPerNode"].value());
}

std::optional<CompanionName> runtime_of(const KindDescription& kind, const Value& train_job) {
  const Value& reference = train_job["spec"]["runtimeRef"];
  const std::string name(reference["name"].text());
  if (reference["kind"].text() != kind.companions.back().kind)
    return CompanionName{&kind.companions.front(), "", name};
  const std::string_view space = train_job["metadata"]["namespace"].text();
  return CompanionName{&kind.companions.back(), std::string(space.empty() ? "default" : space), name};
}

std::vector<FoundPodSet> find_train_pod_sets(const Field& train_job, const Value& runtime) {
  const Field spec = train_job.required("spec");
  const Field name = spec.required("runtimeRef").required("name");
  if (runtime.is_null()) {
    if (name)
      spec.diagnostics().error(Code::InvalidValue, name.span(),
                               fmt::format("its runtime `{}` does not exist", name.string()));
    return {};
  }
  Value job_set = runtime["spec"]["template"];
  for (Value& replicated : job_set.at("spec").at("replicatedJobs").mutable_items()) {
    apply_patches(train_job.value(), replicated);
    size(replicated, spec["trainer"], runtime["spec"]["mlPolicy"]);
  }
  return find_described_pod_sets(built_in_kind("jobset.x-k8s.io/jobset"),
                                 {job_set, "template", spec.diagnostics()});
}

class TrainJobPodSets final : public PodSetAdapter {
 public:
  /// Those of the JobSet that its runtime renders. Their paths are that JobSet's.
  std::vector<FoundPodSet> find(const KindDescription& /*kind*/, const Field& job,
                                const Value& runtime) const override {
    return find_train_pod_sets(job, runtime);
  }

  std::optional<CompanionName> companion_of(const KindDescription& kind, const Value& job) const override {
    return runtime_of(kind, job);
  }

  bool takes_templates_from_companion() const override { return true; }
};

}  // namespace

BuiltInKinds train_job_kinds() { return {train_job_description, std::make_shared<TrainJobPodSets>()}; }

}  // namespace kueuec
