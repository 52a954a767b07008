#include "compiler/jobs/job_documents.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/base/owners.h"
#include "compiler/jobs/pod_group.h"
#include "compiler/jobs/resident_pods.h"
#include "compiler/policy/validate.h"

namespace kueuec {
namespace {

std::string_view queue_of(const Value& object) {
  return object["metadata"]["labels"][queue_name_label].text();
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

/// `queued` is the manifest, or what is queued for it. What another object has made is seen through that one.
std::vector<std::string> frameworks_for(const Value& manifest, const Value& queued) {
  const KindDescription* kind = find_kind(built_in_kinds(), queued);
  if (kind == nullptr || !controller_of(manifest).is_null()) return {};
  const KindDescription* maker = find_kind(built_in_kinds(), manifest);
  if (maker == nullptr || maker == kind) return {kind->name};
  if (queue_of(manifest).empty() == queue_of(manifest["spec"]["template"]).empty())
    return {maker->name, kind->name};
  return {queue_of(manifest).empty() ? kind->name : maker->name};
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
  workload.frameworks = frameworks_for(first, first);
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
      (find_inner_queue(job["spec"]) == nullptr || find_kind(built_in_kinds(), job) == nullptr)) {
    if (find_kind(built_in_kinds(), job) != nullptr || is_daemon_set(job))
      passed_over_.push_back({job, false, frameworks_for(document, job)});
    return false;
  }
  jobs_.push_back({job, false, frameworks_for(document, job)});
  return true;
}

void JobDocuments::add_all(JobDocuments more, bool are_context) {
  for (const auto list : {&JobDocuments::jobs_, &JobDocuments::passed_over_}) {
    for (Job& job : more.*list) (this->*list).emplace_back(std::move(job)).is_context |= are_context;
  }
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
           (name.namespace_name.empty() || namespace_of_manifest(object) == name.namespace_name);
  });
  return found == references_.end() ? Value::null() : *found;
}

std::optional<Workload> JobDocuments::read_one(const Job& document,
                                               std::span<const KindDescription> further_kinds,
                                               Diagnostics& diagnostics) const {
  const Value& manifest = document.manifest;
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
  Workload workload = read_job(*kind, job, find_pod_sets(*kind, job, companion));
  if (find_kind(further_kinds, manifest) == nullptr) workload.frameworks = document.frameworks;
  return workload;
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
  for (const Job& job : jobs_) {
    const auto& [manifest, is_context, frameworks] = job;
    if (std::ranges::any_of(manifest["metadata"]["ownerReferences"].items(), is_queued)) continue;
    if (is_in_group(manifest)) {
      groups[{namespace_of_manifest(manifest), pod_group_of(manifest), is_context}].push_back(&manifest);
    } else if (std::optional<Workload> workload = read_one(job, further_kinds, diagnostics)) {
      workloads.emplace_back(std::move(*workload)).meta.is_context = is_context;
    }
  }
  for (const auto& [key, pods] : groups)
    workloads.emplace_back(read_group(pods, diagnostics)).meta.is_context = std::get<bool>(key);
  return workloads;
}

std::vector<Workload> JobDocuments::read_unlabelled(const Policy& policy, Diagnostics& diagnostics) const {
  const ManagedJobs& rules = policy.configuration().managed_jobs;
  std::set<std::string_view> with_default_queue;
  for (const LocalQueue& local_queue : policy.local_queues) {
    if (local_queue.meta.name == default_local_queue)
      with_default_queue.insert(local_queue.meta.namespace_name);
  }
  std::map<std::string_view, Labels> namespaces;
  for (const Namespace& space : policy.namespaces) namespaces[space.meta.name].merge(space.labels());

  // `read` reports what is wrong with them.
  Diagnostics reported;
  const std::vector<KindDescription> further_kinds = read_kinds(reported);

  std::vector<Workload> workloads;
  for (const Job& job : passed_over_) {
    // Few clusters queue every pod, so that is believed only of a Configuration that says so.
    if (job.frameworks.empty() ||
        (rules.frameworks.empty() && built_in_kind(job.frameworks.front()).is_gated()))
      continue;
    const std::string_view space = namespace_of_manifest(job.manifest);
    // A namespace with a default queue is surely meant to be managed.
    const auto known = namespaces.find(space);
    const bool is_covered =
        known == namespaces.end() && with_default_queue.contains(space)
            ? rules.may_cover_namespace(space)
            : rules.covers_namespace(known == namespaces.end()
                                         ? Namespace{{.name = std::string(space)}}.labels()
                                         : known->second);
    const Management management = management_of({.has_integration = rules.enables_any(job.frameworks),
                                                 .is_in_managed_namespace = is_covered,
                                                 .has_default_queue = with_default_queue.contains(space)},
                                                rules);
    if (!is_managed(management)) continue;
    // It may be only a patch, and nothing in it asks for Kueue.
    Diagnostics problems;
    std::optional<Workload> workload = read_one(job, further_kinds, problems);
    if (workload && !problems.has_errors()) validate(*workload, problems);
    if (problems.has_errors()) {
      diagnostics.warning(
          Code::Unsupported, job.manifest["metadata"].span(),
          "Kueue would queue this job, which cannot be read: " + problems.all().front().message);
    } else if (workload) {
      if (management == Management::QueuedByDefault)
        workload->local_queue = Reference{std::string(default_local_queue), workload->meta.span};
      workloads.emplace_back(std::move(*workload)).meta.is_context = job.is_context;
    }
  }
  return workloads;
}

}  // namespace kueuec
