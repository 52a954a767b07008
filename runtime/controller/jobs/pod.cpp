#include <fmt/format.h>

#include "compiler/jobs/pod_group.h"
#include "compiler/policy/metadata.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

class PlainPod final : public JobKind {
 public:
  using JobKind::JobKind;

  bool is_pod() const override { return true; }
  Value template_for_workload(Value pod_template) const override {
    return only_spec_of(std::move(pod_template));
  }

  void hold(Value& pod) const override {
    gate_pod(pod);
    // It names no kind that is queued, or the pod would not be taken as a plain one.
    pod.at("metadata").at("annotations").erase(api::parent_annotation);
    pod.at("metadata").at("labels").at(api::managed_key) = "true";
    if (!kube::has_finalizer(pod, api::managed_key))
      pod.at("metadata").at("finalizers").mutable_items().emplace_back(api::managed_key);
  }

  bool may_run(const Value& pod) const override { return !has_gate(pod, api::admission_gate); }
  bool is_validated_as_a_part() const override { return true; }

  std::string objection_to_pod_sets(const Value& pod) const override {
    const bool has_size = !kube::annotation_of(pod, pod_group_size_annotation).empty();
    if (pod_group_of(pod).empty() ? !has_size : pod_group_size(pod).has_value()) return "";
    return fmt::format("a pod of a group needs both `{}`, and a number above 0 in `{}`", pod_group_key,
                       pod_group_size_annotation);
  }

  std::string objection_to_edit(const Value& pod, const Value& old) const override {
    if (!pod_group_of(old).empty() && pod_group_of(pod) != pod_group_of(old))
      return fmt::format("`{}` cannot change", pod_group_key);
    const auto is_retriable = [](const Value& each) {
      return kube::annotation_of(each, api::retriable_annotation) != "false";
    };
    return is_retriable(pod) && !is_retriable(old)
               ? fmt::format("`{}` cannot stop being false", api::retriable_annotation)
               : "";
  }

  bool can_be_dispatched() const override { return true; }
  std::string why_not_dispatched(const Value& /*pod*/) const override { return ""; }
  void adapt_for_worker(Value& copy) const override {
    copy.at("metadata").at("annotations").erase(api::parent_annotation);
  }

  Value status_like(const Value& pod, const Value& copy) const override {
    Value status = copy["status"];
    for (const std::string_view key : {"observedGeneration", "nominatedNodeName"}) status.erase(key);
    status.at("qosClass") = pod["status"]["qosClass"];
    // A pod that looked unschedulable would have the manager's own autoscaler add nodes for it.
    if (const Value& gated = find_condition(pod, "PodScheduled");
        !gated.is_null() && !is_true(copy, "PodScheduled"))
      entry_in(status.at("conditions"), "type", "PodScheduled") = gated;
    return status;
  }
};

}  // namespace

SharedKind make_pod(KindDescription description) {
  return std::make_shared<const PlainPod>(std::move(description));
}

}  // namespace kueuec::controller
