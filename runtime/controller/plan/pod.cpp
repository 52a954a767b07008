#include "runtime/controller/plan/pod.h"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>

#include "compiler/jobs/pod_group.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/api/workload_status.h"

namespace kueuec::controller {
namespace {

bool waits_for_us(const Value& pod) {
  return has_gate(pod, api::admission_gate) || has_gate(pod, api::topology_gate) ||
         has_gate(pod, api::slice_gate);
}

std::string pod_set_by_ownership(const Value& pod, Ownership ownership) {
  switch (ownership) {
    case Ownership::Marked: return std::string(kube::label_of(pod, api::pod_set_label));
    case Ownership::Group: return role_of(pod);
    case Ownership::Replica: return "";
    default: return "main";
  }
}

}  // namespace

std::string_view Pod::label(std::string_view name) const {
  const auto found = labels.find(name);
  return found == labels.end() ? std::string_view() : found->second;
}

Ownership ownership_of(const Value& pod, const Settings& settings) {
  const JobKind* maker = maker_of(pod, settings);
  if (maker != nullptr && maker->makes_pod_groups())
    return maker->has_workload_per_replica() ? Ownership::Replica : Ownership::Maker;
  const bool is_managed = kube::label_of(pod, api::managed_key) == "true" ||
                          has_gate(pod, api::admission_gate) || kube::has_finalizer(pod, api::managed_key);
  const bool is_plain =
      settings.queues_plain_pods && kube::annotation_of(pod, api::parent_annotation).empty();
  if (is_managed && (is_plain || (maker != nullptr && !maker->has_workloads())))
    return pod_group_of(pod).empty() ? Ownership::Single : Ownership::Group;
  const bool is_followed = waits_for_us(pod) || is_for_topology(pod) ||
                           !kube::annotation_of(pod, api::slice_name_annotation).empty();
  return is_followed && !is_managed && !kube::annotation_of(pod, api::workload_annotation).empty()
             ? Ownership::Marked
             : Ownership::None;
}

const JobKind* maker_of(const Value& pod, const Settings& settings) {
  return settings.kind_named(kube::annotation_of(pod, api::parent_annotation));
}

Pod read_pod(const Value& object, Ownership ownership, const JobKind* maker) {
  Diagnostics ignored;
  const Field root(object, "Pod", ignored);
  const Field metadata = root["metadata"];
  const auto after_grace = [&](Instant deleted) {
    return deleted.plus_seconds(bounded_count(metadata["deletionGracePeriodSeconds"].value()));
  };
  return {
      .key = kube::key_of(object),
      .uid = std::string(kube::uid_of(object)),
      .ownership = ownership,
      .maker = maker,
      .pod_set = pod_set_by_ownership(object, ownership),
      .labels = metadata["labels"].labels(),
      .selector = root["spec"]["nodeSelector"].labels(),
      .node = root["spec"]["nodeName"].string(),
      .fence = std::string(kube::annotation_of(object, api::fence_annotation)),
      .rank_offset = as_index(kube::annotation_of(object, api::rank_offset_annotation)).value_or(0),
      .created = metadata["creationTimestamp"].instant().value_or(Instant()),
      .overdue_at = metadata["deletionTimestamp"].instant().transform(after_grace),
      // One whose phase is `Unknown` may well be running.
      .phase =
          parse_spelling<Pod::Phase>(root["status"]["phase"].string("Pending")).value_or(Pod::Phase::Running),
      .is_ready = is_true(object, "Ready"),
      .is_retriable = kube::annotation_of(object, api::retriable_annotation) != "false",
      .has_finalizer = kube::has_finalizer(object, api::managed_key),
      .is_told_to_end = is_true(object, termination_condition),
      .awaits_admission = has_gate(object, api::admission_gate),
      .is_gated = waits_for_us(object)};
}

std::string_view pod_set_of(const Pod& pod, const Value& workload) {
  if (pod.ownership != Ownership::Replica) return pod.pod_set;
  return pod.maker->pod_set_of(pod.labels, workload["spec"]["podSets"].items().size());
}

std::optional<std::int32_t> as_index(std::string_view text) {
  std::int32_t index = 0;
  return llvm::to_integer(text, index, 10) && index >= 0 ? std::optional(index) : std::nullopt;
}

}  // namespace kueuec::controller
