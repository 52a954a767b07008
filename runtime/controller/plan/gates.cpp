#include "runtime/controller/plan/gates.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/jobs/job.h"
#include "compiler/jobs/pod_group.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/plan/topology_ungater.h"

namespace kueuec::controller {
namespace {

/// We know such a pod by its owner. Kueue, and the tools that are built on it, know it only by these.
void show_membership(Value& pod, std::string_view pod_set, const ObservedState& observed) {
  const Value& workload = *observed.workload;
  std::int64_t size = 0;
  for (const PodSet& each : observed.object.workload.pod_sets) size += each.count;
  pod.at("metadata").at("labels").at(queue_name_label) = workload["spec"]["queueName"].text();
  Value& annotations = pod.at("metadata").at("annotations");
  annotations.at(pod_group_key) = kube::name_of(workload);
  annotations.at(api::prebuilt_workload_key) = kube::name_of(workload);
  annotations.at(pod_group_size_annotation) = std::to_string(size);
  annotations.at(role_annotation) = pod_set;
  annotations.at(api::serving_annotation) = "true";
  if (!observed.replica) annotations.at(fast_admission_annotation) = "true";
}

std::expected<Value, std::string> admit(Value object, const Pod& pod, const ObservedState& observed,
                                        const Policy& policy) {
  const std::string_view pod_set = pod_set_of(pod, *observed.workload);
  if (pod.ownership == Ownership::Group)
    object.at("metadata").at("annotations").at(role_annotation) = pod_set;
  if (pod.ownership == Ownership::Maker || pod.ownership == Ownership::Replica)
    show_membership(object, pod_set, observed);
  object.at("metadata").at("labels").at(api::managed_key) = "true";
  object.at("metadata").at("annotations").erase(api::fence_annotation);
  return inject(std::move(object), pod_set, *observed.workload, *observed.object.admission, policy);
}

}  // namespace

std::expected<std::optional<Write>, std::string> open_gates(const ObservedState& observed,
                                                            const Policy& policy) {
  std::vector<Write> writes;
  for (const auto& [pod, domain] : pods_to_ungate(observed) | std::views::take(max_pod_writes)) {
    std::expected<Value, std::string> object = observed.object_of(*pod);
    if (pod->awaits_admission) object = admit(std::move(*object), *pod, observed, policy);
    if (!object) return std::unexpected(object.error());
    for (const auto& [level, value] : domain) object->at("spec").at("nodeSelector").at(level) = value;
    for (const std::string_view gate : {api::admission_gate, api::topology_gate, api::slice_gate})
      remove_gate(*object, gate);

    Write& write = writes.emplace_back(Write::Verb::Update, &api::pods, std::move(*object),
                                       fmt::format("ungate the pod {}", kube::name_in(pod->key)));
    if (!pod->awaits_admission) continue;
    write.purpose = Write::Purpose::Start;
    write.events.push_back(kube::Event::normal(
        write.object, "Started", "Admitted by ClusterQueue " + observed.object.admission->queue));
  }
  return all_at_once(std::move(writes));
}

std::optional<Write> fail_stranded_pods(const ObservedState& observed) {
  constexpr const char* why = "Its node has failed, and another has taken that one's place";
  std::vector<Write> writes;
  for (const Pod* pod : stranded_pods(observed) | std::views::take(max_pod_writes)) {
    Write& write = writes.emplace_back(
        tell_pod(observed.object_of(*pod), {"TerminatedByKueue", true, "UnschedulableOnAssignedNode", why},
                 observed.now));
    write.object.at("status").at("phase") = spell(Pod::Phase::Failed);
    write.events.push_back(kube::Event::normal(write.object, "PodTerminatedByKueue", why));
  }
  return all_at_once(std::move(writes));
}

Write tell_pod(Value pod, const StatusCondition& condition, Instant now) {
  Value status = pod["status"];
  set_condition(status, pod, condition, now);
  pod.at("status") = std::move(status);
  std::string description = fmt::format("end the pod {}: {}", kube::name_of(pod), condition.message);
  return {Write::Verb::UpdateStatus, &api::pods, std::move(pod), std::move(description)};
}

}  // namespace kueuec::controller
