#include "simulator/dump.h"

#include "compiler/base/owners.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/manifests.h"
#include "compiler/policy/validate.h"
#include "simulator/recording.h"

namespace kueuec::simulator {
namespace {

void add(const Value& manifest, Dump& dump, Diagnostics& diagnostics) {
  const std::size_t earlier_errors = diagnostics.error_count();
  DumpedWorkload& dumped = dump.workloads.emplace_back(read_workload_object(manifest, diagnostics));
  Workload& workload = dumped.object.workload;
  if (diagnostics.error_count() == earlier_errors) validate(workload, diagnostics);
  if (const std::string_view name = workload_class_of(manifest["spec"]); !name.empty())
    workload.priority_class = Reference{std::string(name)};
  dumped.created = Field(manifest, "Workload", diagnostics)["metadata"]
                       .required("creationTimestamp")
                       .instant()
                       .value_or(Instant());
  dumped.started = true_since(manifest, "Admitted").value_or(dumped.object.reserved_at);
  if (const Value& owner = controller_of(manifest); !owner.is_null())
    dumped.job = workload.meta.namespace_name + '/' + std::string(owner["name"].text());
  dumped.ended = true_since(manifest, "Finished");
  dump.latest = std::max(dump.latest, dumped.created);
  for (const Value& condition : manifest["status"]["conditions"].items())
    dump.latest =
        std::max(dump.latest, Instant::parse(condition["lastTransitionTime"].text()).value_or(Instant()));
}

/// Other tools often make the LocalQueues, and then only an admission says where one leads.
void infer_queues(Dump& dump) {
  const auto route_of = [](const Workload& workload) {
    return std::pair(workload.meta.namespace_name, workload.local_queue.value_or(Reference()).value);
  };
  std::map<std::pair<std::string, std::string>, std::string> queues;
  for (const DumpedWorkload& dumped : dump.workloads) {
    if (dumped.object.admission) queues[route_of(dumped.object.workload)] = dumped.object.admission->queue;
  }
  for (DumpedWorkload& dumped : dump.workloads) {
    if (const auto queue = queues.find(route_of(dumped.object.workload)); queue != queues.end())
      dumped.object.workload.queue = Reference{queue->second};
  }
}

}  // namespace

std::optional<Instant> true_since(const Value& workload, std::string_view type) {
  const Value& condition = find_condition(workload, type);
  return condition["status"].text() == "True" ? Instant::parse(condition["lastTransitionTime"].text())
                                              : std::nullopt;
}

std::string_view workload_class_of(const Value& spec) {
  if (spec["priorityClassRef"]["kind"].text() == "WorkloadPriorityClass")
    return spec["priorityClassRef"]["name"].text();
  return spec["priorityClassSource"].text() == "kueue.x-k8s.io/workloadpriorityclass"
             ? spec["priorityClassName"].text()
             : "";
}

const DumpedWorkload* Dump::find(std::string_view key) const {
  const auto found = std::ranges::find_if(workloads, [&](const DumpedWorkload& dumped) {
    return !dumped.object.finished && (dumped.object.workload.meta.key() == key || dumped.job == key);
  });
  return found == workloads.end() ? nullptr : &*found;
}

Dump read_dump(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  Dump dump;
  const auto add_objects = [&](const Value& document) {
    for (const Value* object : objects_in(document)) {
      if (is_workload_object(*object)) add(*object, dump, diagnostics);
    }
  };
  if (sources.text(file).starts_with(recorded_line_start)) {
    read_recording(sources, file, diagnostics, add_objects);
  } else {
    std::ranges::for_each(read_documents(sources, file, diagnostics, limits_of_a_record), add_objects);
  }
  infer_queues(dump);
  return dump;
}

}  // namespace kueuec::simulator
