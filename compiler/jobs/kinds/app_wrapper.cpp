// An AppWrapper, whose components are objects of any kind.

#include "compiler/jobs/kinds/app_wrapper.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "built_in_kinds.h"
#include "compiler/jobs/pod_sets.h"
#include "compiler/jobs/pod_template.h"

namespace kueuec {
namespace {

constexpr std::string_view app_wrapper_description = R"yaml(
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: workload.codeflare.dev/appwrapper}
spec:
  resource: {apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, plural: appwrappers}
  suspend: spec.suspend
  managedBy: {at: spec.managedBy, default: workload.codeflare.dev/appwrapper-controller}
  active: {condition: QuotaReserved}
  ready: {condition: PodsReady}
  succeeded: {at: status.phase, in: [Succeeded]}
  failed:
    - {at: status.phase, in: [Failed]}
    - {condition: ResourcesDeployed, not: true}
)yaml";

/// Its controller finds the pod sets of just these by itself, and expects one `podSetInfos` entry for each.
constexpr auto inferred_kinds =
    spelled_as("Job", "JobSet", "PyTorchJob", "RayCluster", "RayJob", "Pod", "Deployment", "StatefulSet");

FoundPodSet read_declared(const Field& declared, const Field& component) {
  const Field path = declared.required("path");
  const Field annotations = declared["annotations"];
  const auto hint = [&](std::string_view name) {
    return std::string(
        annotations.value()[fmt::format("workload.codeflare.dev.appwrapper/tas-{}", name)].text());
  };
  FoundPodSet pod_set{.count = declared["replicas"].int32().value_or(1),
                      .path = Path::parse(path.string()).value_or(Path()),
                      .ranking = {hint("pod-index-label"), hint("sub-group-index-label")},
                      .span = path.span()};
  llvm::to_integer(hint("sub-group-count"), pod_set.ranking.subgroups, 10);
  pod_set.pod_template = pod_set.path.in(component.value());
  if (path && pod_set.pod_template["spec"].is_null()) path.refuse("does not lead to a pod template");
  return pod_set;
}

std::vector<FoundPodSet> infer(const Field& object) {
  const KindDescription* kind = find_kind(built_in_kinds(), object.value());
  if (kind == nullptr || !std::ranges::contains(inferred_kinds, kind->resource.kind)) return {};
  std::vector<FoundPodSet> pod_sets = find_described_pod_sets(*kind, object);
  for (FoundPodSet& pod_set : pod_sets) {
    if (kind->is_gated()) pod_set.ranking = {};
    // It takes no notice of `numOfHosts`.
    if (kind->resource.group == "ray.io")
      pod_set.count = pod_set.path.parent().in(object)["replicas"].int32().value_or(1);
  }
  return pod_sets;
}

void add_info(Value& pod_template, const Value& info) {
  for (const auto& [section, key] : adjustable_parts) {
    for (const Member& member : info[key].members())
      pod_template.at(section).at(key).at(member.key) = member.value;
    for (const Value& item : info[key].items())
      pod_template.at(section).at(key).mutable_items().push_back(item);
  }
}

class AppWrapperPodSets final : public PodSetAdapter {
 public:
  std::vector<FoundPodSet> find(const KindDescription& /*kind*/, const Field& app_wrapper,
                                const Value& /*companion*/) const override {
    const Value& metadata = app_wrapper.value()["metadata"];
    const llvm::StringRef name = metadata[metadata["name"].is_null() ? "generateName" : "name"].text();
    std::vector<FoundPodSet> all;
    for (const Field& component : app_wrapper.required("spec").required("components").items()) {
      std::span<const Value> infos = component.value()["podSetInfos"].items();
      for (FoundPodSet& pod_set : find_component_pod_sets(component)) {
        pod_set.name = fmt::format("{}-{}", name.rtrim('-').str(), all.size());
        if (!infos.empty()) add_info(pod_set.pod_template, std::exchange(infos, infos.subspan(1)).front());
        all.push_back(std::move(pod_set));
      }
    }
    return all;
  }

  std::string find_uncounted_part(const Value& job) const override {
    for (const Value& component : job["spec"]["components"].items()) {
      const std::string_view inner = component["template"]["kind"].text();
      if (component["podSets"].items().empty() && !std::ranges::contains(inferred_kinds, inner) &&
          find_kind(built_in_kinds(), component["template"]) != nullptr)
        return fmt::format("its {} declares no `podSets`, and an AppWrapper does not infer them", inner);
    }
    return "";
  }
};

}  // namespace

std::vector<FoundPodSet> find_component_pod_sets(const Field& component) {
  std::vector<FoundPodSet> pod_sets;
  for (const Field& declared : component["podSets"].items())
    pod_sets.push_back(read_declared(declared, component));
  if (pod_sets.empty()) pod_sets = infer(component.required("template"));
  for (FoundPodSet& pod_set : pod_sets) pod_set.pod_template = template_of(pod_set.pod_template);
  return pod_sets;
}

BuiltInKinds app_wrapper_kinds() { return {app_wrapper_description, std::make_shared<AppWrapperPodSets>()}; }

}  // namespace kueuec
