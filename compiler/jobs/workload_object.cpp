#include "compiler/jobs/workload_object.h"

#include <algorithm>

#include "compiler/base/label_fields.h"
#include "compiler/jobs/pod_template.h"

namespace kueuec {
namespace {

constexpr std::string_view gate_annotation = "kueue.x-k8s.io/admission-gated-by";

bool is_true(const Value& condition) { return condition["status"].text() == "True"; }

std::optional<Instant> time_of(const Value& condition) {
  return Instant::parse(condition["lastTransitionTime"].text());
}

void read_spec(const Field& spec, Workload& workload) {
  spec.allow_only({"podSets", "queueName", "priority", "priorityClassRef", "priorityClassName",
                   "priorityClassSource", "active", "maximumExecutionTimeSeconds", "preemptionGates"});
  workload.local_queue = spec["queueName"].reference();
  // Kueue takes a Workload's number as it stands. Resolving a class is the business of whoever made it.
  workload.priority = spec["priority"].int32().value_or(0);
  workload.max_seconds = spec["maximumExecutionTimeSeconds"].int32();
  for (const Field& field : spec.required("podSets").items()) {
    field.allow_only({"name", "template", "count", "minCount", "topologyRequest"});
    const Field pod_spec = field.required("template")["spec"];
    workload.pod_sets.push_back({.name = field["name"].string("main"),
                                 .count = field["count"].int32().value_or(1),
                                 .min_count = field["minCount"].int32(),
                                 .pod = read_pod_spec(pod_spec),
                                 .topology = read_topology_request(field["topologyRequest"]),
                                 .span = field.span()});
  }
}

void read_status(const Field& root, WorkloadObject& object) {
  const Field status = root["status"];
  if (!status) return;
  const Value& manifest = root.value();
  object.finished = is_true(find_condition(manifest, "Finished"));
  if (const Field admission = status["admission"])
    object.admission = read_admission(admission, object.workload);
  object.reserved_at =
      time_of(find_condition(manifest, "QuotaReserved")).value_or(object.queued.value_or(Instant()));

  const Value& eviction = find_condition(manifest, "Evicted");
  object.evicted = is_true(eviction);
  if (const std::string_view reason = eviction["reason"].text();
      object.evicted && (reason == "AdmissionCheck" || reason == "PodsReadyTimeout")) {
    object.queued = time_of(eviction);
  }
  for (const Value& tally : status.value()["schedulingStats"]["evictions"].items()) {
    if (tally["reason"].text() == "Preempted")
      object.evictions = static_cast<std::int32_t>(
          std::clamp<std::int64_t>(tally["count"].integer().value_or(0), 0, INT32_MAX));
  }
  for (const Value& check : status.value()["admissionChecks"].items()) {
    if (check["state"].text() == "Retry" || check["state"].text() == "Rejected") object.held = true;
  }
  for (const Field& reclaimable : status["reclaimablePods"].items()) {
    const auto pod_set =
        std::ranges::find(object.workload.pod_sets, reclaimable["name"].string(), &PodSet::name);
    if (pod_set != object.workload.pod_sets.end())
      pod_set->reclaimable = std::max(reclaimable["count"].int32().value_or(0), 0);
  }
}

Value write_pod_set(const PodSet& pod_set) {
  return Value::object({{"name", pod_set.name},
                        {"count", pod_set.count},
                        {"minCount", write_optional(pod_set.min_count)},
                        {"topologyRequest", write_topology_request(pod_set.topology)},
                        {"template", Value::object({{"spec", write_pod_spec(pod_set.pod)}})}});
}

Value write_assignment(const PodSetAssignment& assignment) {
  ResourceList usage;
  for (const auto& [resource, amount] : assignment.usage)
    usage[resource] = Quantity::from_amount(amount, resource);
  return Value::object({{"name", assignment.name},
                        {"count", assignment.count},
                        {"flavors", write_labels(assignment.flavors)},
                        {"resourceUsage", write_resources(usage)},
                        {"topologyAssignment", write_topology_assignment(assignment)}});
}

}  // namespace

bool is_workload_object(const Value& manifest) {
  const std::string_view version = manifest["apiVersion"].text();
  return manifest["kind"].text() == "Workload" &&
         (version == kueue_api_version || version == "kueue.x-k8s.io/v1beta1");
}

WorkloadObject read_workload_object(const Value& manifest, Diagnostics& diagnostics) {
  const Field root(manifest, "Workload", diagnostics);
  const Field metadata = root["metadata"];
  const Field spec = root.required("spec");
  WorkloadObject object{
      .workload = {.meta = read_metadata(root, Scope::Namespace), .is_object = true},
      .uid = metadata["uid"].string(),
      .queued = metadata["creationTimestamp"].instant(),
      .active = spec["active"].boolean().value_or(true),
      .held = !metadata.value()["annotations"][gate_annotation].text().empty(),
      .replaces = std::string(metadata.value()["annotations"][replacement_annotation].text())};
  read_spec(spec, object.workload);
  read_status(root, object);
  return object;
}

Value write_workload_object(const Workload& workload, Instant created) {
  Value spec =
      Value::object({{"queueName", workload.local_queue ? Value(workload.local_queue->value) : Value()},
                     {"priority", workload.priority.value_or(0)},
                     {"maximumExecutionTimeSeconds", write_optional(workload.max_seconds)},
                     {"podSets", write_list(workload.pod_sets, write_pod_set)}});
  Value object = write_object(kueue_api_version, "Workload", workload.meta, {{"spec", std::move(spec)}});
  object.at("metadata").at("creationTimestamp") = created.str();
  return object;
}

Admission read_admission(const Field& field, const Workload& workload) {
  Admission admission{field.required("clusterQueue").string()};
  for (const Field& item : field["podSetAssignments"].items()) {
    PodSetAssignment& assignment = admission.pod_sets.emplace_back(item["name"].string("main"));
    const auto pod_set = std::ranges::find(workload.pod_sets, assignment.name, &PodSet::name);
    if (pod_set == workload.pod_sets.end()) item["name"].refuse("is not one of the workload's pod sets");
    assignment.count =
        item["count"].int32().value_or(pod_set != workload.pod_sets.end() ? pod_set->count : 0);
    if (assignment.count < 0) item["count"].refuse("cannot be negative");
    assignment.flavors = item["flavors"].labels();
    for (const auto& [resource, quantity] : item["resourceUsage"].resources())
      assignment.usage[resource] = quantity.as_request(resource);
    read_topology_assignment(item["topologyAssignment"], assignment);
  }
  return admission;
}

Value write_admission(const Admission& admission) {
  return Value::object({{"clusterQueue", admission.queue},
                        {"podSetAssignments", write_list(admission.pod_sets, write_assignment)}});
}

}  // namespace kueuec
