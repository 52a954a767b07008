#include "compiler/jobs/job_documents.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/jobs/pod_group.h"

namespace kueuec {
namespace {

std::string_view queue_of(const Value& object) {
  return object["metadata"]["labels"][queue_name_label].text();
}

std::string_view namespace_of(const Value& object) {
  const std::string_view name = object["metadata"]["namespace"].text();
  return name.empty() ? "default" : name;
}

bool is_runtime(const Value& document) {
  return document["apiVersion"].text().starts_with("trainer.kubeflow.org/") &&
         document["kind"].text().ends_with("TrainingRuntime");
}

/// What `maker` makes of a template, under its own name.
Value made_from(const Value& maker, Value made, std::string_view api_version, std::string_view kind) {
  Value metadata = maker["metadata"];
  metadata.at("labels") = made["metadata"]["labels"];
  metadata.at("annotations") = made["metadata"]["annotations"];
  made.at("metadata") = std::move(metadata);
  made.at("apiVersion") = api_version;
  made.at("kind") = kind;
  return made;
}

/// The object that is queued for a manifest, if that is not the manifest itself.
std::optional<Value> queued_part_of(const Value& manifest) {
  const std::string_view version = manifest["apiVersion"].text();
  const std::string_view kind = manifest["kind"].text();
  if (version == "batch/v1" && kind == "CronJob")
    return made_from(manifest, manifest["spec"]["jobTemplate"], version, "Job");
  // A StatefulSet is one group only if it has the label itself.
  if (version != "apps/v1" ||
      (kind != "Deployment" && (kind != "StatefulSet" || !queue_of(manifest).empty())))
    return std::nullopt;
  Value pod = made_from(manifest, manifest["spec"]["template"], "v1", "Pod");
  for (const std::string_view label : {queue_name_label, priority_class_label}) {
    if (const Value& value = manifest["metadata"]["labels"][label]; !value.is_null())
      pod.at("metadata").at("labels").at(label) = value;
  }
  return pod;
}

/// The queue label of the first template inside that has one.
const Value* find_inner_queue(const Value& value) {
  if (!queue_of(value).empty()) return &value["metadata"]["labels"][queue_name_label];
  const Value* found = nullptr;
  for (const Value& item : value.items()) found = found ? found : find_inner_queue(item);
  for (const Member& member : value.members()) found = found ? found : find_inner_queue(member.value);
  return found;
}

bool is_in_group(const Value& manifest) {
  return manifest["kind"].text() == "Pod" && !pod_group_of(manifest).empty();
}

Workload read_group(std::span<const Value* const> pods, Diagnostics& diagnostics) {
  const Value& first = *pods.front();
  std::vector<FoundPodSet> pod_sets = find_group_pod_sets(pods, diagnostics);
  const std::int32_t size = pod_group_size(first).value_or(0);
  // A manifest that leaves its name to the server can be submitted once for each pod.
  const bool is_repeated = pod_sets.size() == 1 && first["metadata"]["name"].is_null();
  if (is_repeated) pod_sets.front().count = size;
  Workload workload = read_job(built_in_kind(pod_framework), {first, "Pod", diagnostics}, pod_sets);
  workload.meta.name = pod_group_of(first);
  if (!is_repeated && std::cmp_not_equal(pods.size(), size))
    workload.unmodelled = fmt::format("its group has {} pods, and the input has {}", size, pods.size());
  return workload;
}

Workload unmodelled(const Field& job, std::string why) {
  Workload workload = read_job_labels(job);
  workload.unmodelled = std::move(why);
  return workload;
}

}  // namespace

bool JobDocuments::add(const Value& document) {
  if (is_kind_description(document) || is_runtime(document)) {
    references_.push_back(document);
    return true;
  }
  const std::optional<Value> part = queued_part_of(document);
  const Value& job = part ? *part : document;
  // A Namespace or a ConfigMap may carry the label too, but only something with a `spec` can run.
  const bool can_run = !job["spec"].is_null() || job["kind"].text() == "Job";
  if (!can_run) return false;
  if (queue_of(job).empty() && unlabelled_ == Unlabelled::PassOver &&
      (find_inner_queue(job["spec"]) == nullptr || find_kind(built_in_kinds(), job) == nullptr))
    return false;
  jobs_.push_back({job});
  return true;
}

void JobDocuments::add_all(JobDocuments more, bool are_context) {
  for (Job& job : more.jobs_) jobs_.push_back({std::move(job.manifest), job.is_context || are_context});
  references_.append_range(std::views::as_rvalue(more.references_));
}

std::vector<KindDescription> JobDocuments::read_kinds(Diagnostics& diagnostics) const {
  std::vector<KindDescription> kinds;
  for (const Value& reference : references_) {
    if (is_kind_description(reference)) kinds.push_back(read_kind_description(reference, diagnostics));
  }
  return kinds;
}

const Value& JobDocuments::find_companion(const CompanionName& name) const {
  const auto found = std::ranges::find_if(references_, [&](const Value& object) {
    return name.resource->is_type_of(object) && object["metadata"]["name"].text() == name.name &&
           (name.namespace_name.empty() || namespace_of(object) == name.namespace_name);
  });
  return found == references_.end() ? Value::null() : *found;
}

std::optional<Workload> JobDocuments::read_one(const Value& manifest,
                                               std::span<const KindDescription> further_kinds,
                                               Diagnostics& diagnostics) const {
  const Field job(manifest, manifest["kind"].text(), diagnostics);
  const KindDescription* kind = find_kind(further_kinds, manifest);
  if (!kind) kind = find_kind(built_in_kinds(), manifest);
  if (!kind) {
    if (queue_of(manifest).empty()) return std::nullopt;
    return unmodelled(job, fmt::format("it is a {} of {}, and no JobKind describes that", job.name(),
                                       manifest["apiVersion"].text()));
  }
  if (kind->ignored.holds_for(manifest)) return std::nullopt;
  if (const Value* inner = queue_of(manifest).empty() ? find_inner_queue(manifest["spec"]) : nullptr) {
    Workload parts = unmodelled(
        job, fmt::format("its queue label is on a template, so the parts of the {} are queued one by one",
                         job.name()));
    parts.local_queue = Reference{std::string(inner->text()), inner->span()};
    return parts;
  }
  if (std::string part = kind->adapter->find_uncounted_part(manifest); !part.empty())
    return unmodelled(job, std::move(part));
  const std::optional<CompanionName> name = companion_of(*kind, manifest);
  const Value& companion = name ? find_companion(*name) : Value::null();
  if (kind->adapter->takes_templates_from_companion() && companion.is_null())
    return unmodelled(job, fmt::format("its {} `{}` is not in the input", name->resource->kind, name->name));
  return read_job(*kind, job, find_pod_sets(*kind, job, companion));
}

std::vector<Workload> JobDocuments::read(Diagnostics& diagnostics) const {
  Diagnostics problems;
  const std::vector<KindDescription> further_kinds = read_kinds(problems);
  for (const Diagnostic& problem : problems.all()) diagnostics.report(problem);
  if (problems.has_errors()) return {};

  // An export from a cluster has the objects that a job made, too, and those may have its labels.
  std::set<std::string_view> uids;
  for (const Job& job : jobs_) uids.insert(job.manifest["metadata"]["uid"].text());
  uids.erase("");
  const auto is_queued = [&](const Value& owner) {
    return owner["controller"].is_true() && owner["kind"].text() != "Pod" &&
           uids.contains(owner["uid"].text());
  };

  std::vector<Workload> workloads;
  std::map<std::tuple<std::string_view, std::string_view, bool>, std::vector<const Value*>> groups;
  for (const auto& [manifest, is_context] : jobs_) {
    if (std::ranges::any_of(manifest["metadata"]["ownerReferences"].items(), is_queued)) continue;
    if (is_in_group(manifest)) {
      groups[{namespace_of(manifest), pod_group_of(manifest), is_context}].push_back(&manifest);
    } else if (std::optional<Workload> workload = read_one(manifest, further_kinds, diagnostics)) {
      workloads.emplace_back(std::move(*workload)).meta.is_context = is_context;
    }
  }
  for (const auto& [key, pods] : groups)
    workloads.emplace_back(read_group(pods, diagnostics)).meta.is_context = std::get<bool>(key);
  return workloads;
}

}  // namespace kueuec
