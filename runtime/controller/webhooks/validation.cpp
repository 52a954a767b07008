#include "runtime/controller/webhooks/validation.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/jobs/job.h"
#include "compiler/jobs/pod_group.h"
#include "compiler/jobs/requests.h"
#include "compiler/jobs/workload_object.h"
#include "compiler/policy/names.h"
#include "compiler/policy/validate.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/policy/assembly.h"

namespace kueuec::controller {
namespace {

std::string objection_to_labels(const Value& job) {
  for (const std::string_view name :
       {kube::label_of(job, queue_name_label), prebuilt_workload_of(job), pod_group_of(job)}) {
    if (!name.empty() && !follows(NameRule::DnsSubdomain, name))
      return fmt::format("`{}` cannot be the name of a LocalQueue or a Workload", name);
  }
  const Value& limit = job["metadata"]["labels"][max_time_label];
  if (std::int32_t seconds = 0;
      !limit.is_null() && (!llvm::to_integer(limit.text(), seconds, 10) || seconds <= 0))
    return fmt::format("`{}` must be a whole number of seconds above 0", max_time_label);
  return "";
}

/// Whoever has been told that a workload is free to go must be able to rely on it.
std::string objection_to_gates(const Value& object, const Value& old) {
  const auto gates_of = [](const Value& each) {
    std::vector<std::string_view> gates;
    for (const llvm::StringRef gate : llvm::split(kube::annotation_of(each, api::gate_annotation), ',')) {
      if (!gate.trim().empty()) gates.emplace_back(gate.trim());
    }
    return gates;
  };
  const std::vector<std::string_view> before = gates_of(old);
  for (const std::string_view gate : gates_of(object)) {
    if (!std::ranges::contains(before, gate))
      return fmt::format("the gate `{}` cannot be added after creation", gate);
  }
  return "";
}

std::string objection_to_job_edit(const JobKind& kind, const Value& job, const Value& old,
                                  const ManagedJobsFilter& managed_jobs) {
  const auto has_changed = [&](std::string_view label) {
    return kube::label_of(job, label) != kube::label_of(old, label);
  };
  const auto is_dropped = [&](std::string_view label) {
    return has_changed(label) && kube::label_of(job, label).empty();
  };
  const auto frozen = [](std::string_view what) {
    return fmt::format("`{}` cannot change unless the job is suspended", what);
  };
  const bool runs = kind.may_run(job);

  if (runs && has_changed(queue_name_label)) return frozen(queue_name_label);
  if (runs && prebuilt_workload_of(job) != prebuilt_workload_of(old))
    return frozen(api::prebuilt_workload_key);
  if ((runs || kind.may_run(old)) && has_changed(max_time_label)) return frozen(max_time_label);
  if (runs && has_changed(priority_class_label) && kube::label_of(old, priority_class_label).empty())
    return fmt::format("`{}` cannot be added unless the job is suspended", priority_class_label);
  if (is_dropped(priority_class_label)) return fmt::format("`{}` cannot be removed", priority_class_label);
  if (is_dropped(queue_name_label) && managed_jobs.default_queue_since(kube::namespace_of(job)))
    return fmt::format("`{}` cannot be removed in a namespace that has a default LocalQueue",
                       queue_name_label);
  if (kube::annotation_of(job, elastic_annotation) != kube::annotation_of(old, elastic_annotation))
    return fmt::format("`{}` cannot change", elastic_annotation);
  const std::string objection = objection_to_gates(job, old);
  return objection.empty() ? kind.objection_to_edit(job, old) : objection;
}

/// Placement can be filled in, or mended, under a reservation.
Admission without_placement(Admission admission) {
  for (PodSetAssignment& pod_set : admission.pod_sets) {
    pod_set.levels.clear();
    pod_set.domains.clear();
  }
  return admission;
}

std::string objection_while_reserved(const Value& workload, const WorkloadObject& after, const Value& old) {
  Diagnostics ignored;
  const WorkloadObject before = read_workload_object(old, ignored);
  if (!before.admission || kube::annotation_of(old, elastic_annotation) == "true") return "";
  const auto frozen = [](std::string_view what) {
    return fmt::format("`{}` cannot change while the Workload holds quota", what);
  };
  if (workload["spec"]["podSets"] != old["spec"]["podSets"]) return frozen("podSets");
  if (!after.admission) return "";
  for (const std::string_view key : {"queueName", "maximumExecutionTimeSeconds"}) {
    if (workload["spec"][key] != old["spec"][key]) return frozen(key);
  }
  if (without_placement(*after.admission) != without_placement(*before.admission)) return frozen("admission");
  if (!std::ranges::equal(after.workload.pod_sets, before.workload.pod_sets, std::ranges::greater_equal(),
                          &PodSet::reclaimable, &PodSet::reclaimable))
    return "`reclaimablePods` cannot fall while the Workload holds quota";
  return "";
}

}  // namespace

std::string objection_to_job(const JobKind& kind, const Value& job, const Value& old,
                             const ManagedJobsFilter& managed_jobs) {
  const bool is_queued =
      !kube::label_of(job, queue_name_label).empty() || !kube::label_of(old, queue_name_label).empty();
  // An operator can copy its job's labels to what it makes, and must be free to change that.
  const bool is_a_part = !kind.is_validated_as_a_part() && managed_jobs.may_be_part_of_another(job);
  if (!is_queued || is_a_part || !managed_jobs.covers_namespace(kube::namespace_of(job)) ||
      kind.description().ignored.holds_for(job))
    return "";
  const auto objection_to = [&](const Value& version, const Value& before) {
    std::string objection = objection_to_labels(version);
    if (objection.empty()) objection = kind.objection_to_pod_sets(version);
    return objection.empty() ? kind.objection_to(version, before) : objection;
  };
  std::string objection = objection_to(job, old);
  if (old.is_null()) return objection;
  // What was wrong before must not keep a finalizer from being removed.
  if (!objection.empty() && objection != objection_to(old, old)) return objection;
  return objection_to_job_edit(kind, job, old, managed_jobs);
}

std::string objection_to_workload(const Value& workload, const Value& old) {
  Diagnostics diagnostics;
  const WorkloadObject object = read_workload_object(workload, diagnostics);
  if (!diagnostics.has_errors()) validate(object.workload, diagnostics);
  const bool is_new = workload["spec"]["podSets"] != old["spec"]["podSets"] ||
                      (object.admission && workload["status"]["admission"] != old["status"]["admission"]);
  if (is_new && diagnostics.has_errors()) return first_complaint(diagnostics);
  if (old.is_null()) return "";
  const std::string objection = objection_to_gates(workload, old);
  return objection.empty() ? objection_while_reserved(workload, object, old) : objection;
}

std::string objection_to_policy_object(const Value& object, const Value& old) {
  // An object that was stored invalid must still let its finalizer go, or be stopped.
  if (!old.is_null() && differ_at_most_in_stop(object, old)) return "";
  if (const auto policy = read_live_object(object); !policy) return policy.error();
  const std::string_view fixed = old.is_null() ? "" : fixed_field_changed(object, old);
  return fixed.empty() ? "" : fmt::format("`{}` cannot change", fixed);
}

}  // namespace kueuec::controller
