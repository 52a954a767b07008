#include "compiler/jobs/job.h"

#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "compiler/jobs/pod_template.h"
#include "compiler/jobs/topology_fields.h"

namespace kueuec {
namespace {

/// Annotations are strings, even those that hold a number.
std::optional<std::int32_t> read_count(const Field& annotation) {
  if (!annotation) return std::nullopt;
  std::int32_t count = 0;
  if (!llvm::StringRef(annotation.string("1")).getAsInteger(10, count)) return count;
  annotation.refuse("must hold a whole number");
  return std::nullopt;
}

TopologyRequest read_topology_annotations(const Field& annotations) {
  TopologyRequest request{.required = annotations[required_topology_annotation].string(),
                          .preferred = annotations[preferred_topology_annotation].string(),
                          .unconstrained = annotations[any_topology_annotation].string() == "true",
                          .group = annotations[pod_set_group_annotation].string()};
  if (const Field level = annotations["kueue.x-k8s.io/podset-slice-required-topology"]) {
    request.slices.push_back(
        {level.string(), read_count(annotations.required("kueue.x-k8s.io/podset-slice-size")).value_or(1)});
  }
  if (const Field layers = annotations["kueue.x-k8s.io/podset-slice-required-topology-constraints"]) {
    Diagnostics problems;
    const auto list = parse_json(layers.string());
    if (list) request.slices = read_slice_constraints({*list, layers.name(), problems});
    if (!list || problems.has_errors())
      layers.refuse(R"(must hold JSON like [{"topology": "example.com/rack", "size": 4}])");
  }
  return request;
}

}  // namespace

bool is_elastic(const KindDescription& kind, const Value& job) {
  return kind.can_be_elastic && job["metadata"]["annotations"][elastic_annotation].text() == "true";
}

Workload read_job_labels(const Field& job) {
  const Field labels = job["metadata"]["labels"];
  Workload workload{.meta = read_metadata(job, Scope::Namespace),
                    .local_queue = labels[queue_name_label].reference(),
                    .priority_class = labels[priority_class_label].reference()};
  // Kueue refuses a job with any other value.
  if (std::int32_t seconds = 0;
      llvm::to_integer(labels[max_time_label].value().text(), seconds, 10) && seconds > 0)
    workload.max_seconds = seconds;
  return workload;
}

Workload read_job(const KindDescription& kind, const Field& job, std::span<const FoundPodSet> pod_sets) {
  Workload workload = read_job_labels(job);
  for (const FoundPodSet& found : pod_sets) {
    const Field pod_template(found.pod_template, "template", job.diagnostics());
    workload.pod_sets.push_back(
        {.name = found.name,
         .count = found.count,
         .pod = read_pod_spec(pod_template.required("spec")),
         .topology = read_topology_annotations(pod_template["metadata"]["annotations"]),
         .span = pod_sets.size() == 1 ? workload.meta.span : found.span});
  }
  workload.doubles_on_upgrade = kind.adapter && kind.adapter->doubles_on_upgrade(kind, job.value());
  if (workload.pod_sets.empty()) return workload;
  PodSet& first = workload.pod_sets.front();
  if (!kind.min_count.empty()) first.min_count = read_count(kind.min_count.in(job));
  // The first pod set that names a class gives the workload its priority.
  if (!kind.priority_class.empty() && kind.priority_class.in(job).reference())
    first.pod.priority_class = kind.priority_class.in(job).reference();
  return workload;
}

std::string_view namespace_of_manifest(const Value& object) {
  const std::string_view name = object["metadata"]["namespace"].text();
  return name.empty() ? "default" : name;
}

}  // namespace kueuec
