#include "runtime/controller/informers/owner_index.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/owners.h"
#include "compiler/jobs/job.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/config/managed_jobs_filter.h"
#include "runtime/controller/plan/compose.h"

namespace kueuec::controller {
namespace {

/// Further replicas of a LeaderWorkerSet get their Workloads as their pods appear.
constexpr std::int64_t max_replicas_ahead = 1000;

/// The key of the Workload that we would make for a job.
std::string default_key_of(const OwnerIndex::Owner& job, std::string_view namespace_name) {
  const std::string name = job.replica ? fmt::format("{}-{}", job.name, *job.replica) : job.name;
  return kube::key_of(namespace_name, workload_name(job.kind->resource(), name, job.uid));
}

/// Kueue once named a StatefulSet's Workload without the UID, and goes on using such a one.
std::string legacy_key_of(OwnerIndex::Owner job, std::string_view namespace_name) {
  job.uid.clear();
  return job.kind->has_legacy_workload_name() ? default_key_of(job, namespace_name) : "";
}

OwnerIndex::Owner as_owner(const JobKind& kind, const Value& job) {
  return {&kind, std::string(kube::name_of(job)), std::string(kube::uid_of(job))};
}

OwnerIndex::Owner from_reference(const JobKind* kind, const Value& reference) {
  return {kind, std::string(reference["name"].text()), std::string(reference["uid"].text())};
}

/// Whether the webhook has marked its template, so that its pods will be gated.
bool holds_its_pods(const JobKind& kind, const Value& job) {
  const KindDescription& description = kind.description();
  return kube::annotation_of(description.pod_sets.back().pod_template.in(job), api::parent_annotation) ==
         description.name;
}

std::vector<std::string> listed_after(const std::set<std::pair<std::string, std::string>>& pairs,
                                      const std::string& first) {
  std::vector<std::string> seconds;
  for (auto next = pairs.lower_bound({first, ""}); next != pairs.end() && next->first == first; ++next)
    seconds.push_back(next->second);
  return seconds;
}

}  // namespace

void OwnerIndex::on_workload(kube::Change change, const Value& workload) {
  const std::string key = kube::key_of(workload);
  if (const auto known = owners_.find(key); known == owners_.end() || !known->second.has_default_name) {
    const Value& reference = controller_of(workload);
    const bool is_stored = change == kube::Change::Stored;
    disown(key, is_stored ? reference["uid"].text() : "");
    if (is_stored && !reference["uid"].text().empty()) note_owner(key, reference);
    if (is_stored && reference.is_null()) note_maker(key, workload);
  }
  if (const Owner* owner = owner_of(key); owner != nullptr && owner->kind->has_legacy_workload_name())
    changed_(default_key_of(*owner, kube::namespace_in(key)));
  if (!first_slice_of(workload).empty()) note_slice(key, change, workload);
  changed_(key);
}

void OwnerIndex::note_owner(const std::string& key, const Value& reference) {
  const std::string_view space = kube::namespace_in(key);
  Owner owner = from_reference(settings_->kind_of(reference), reference);
  if (owner.kind != nullptr && owner.kind->is_gated() && !owner.kind->is_pod()) owner.kind = nullptr;
  const std::string default_key = owner.kind ? default_key_of(owner, space) : "";
  if (owner.kind) {
    owner.is_confirmed = find_job(owner, space) != nullptr;
    owner.has_default_name = key == default_key;
    owners_.try_emplace(key, owner);
  }
  if (key == default_key) return;
  controller_uids_[key] = owner.uid;
  other_owners_.emplace(kube::key_of(space, owner.uid), key);
  if (owners_.contains(default_key)) changed_(default_key);
}

/// A StatefulSet or a LeaderWorkerSet owns its Workloads without controlling them.
void OwnerIndex::note_maker(const std::string& key, const Value& workload) {
  for (const Value& reference : workload["metadata"]["ownerReferences"].items()) {
    Owner owner = from_reference(settings_->kind_of(reference), reference);
    if (owner.kind == nullptr || !owner.kind->makes_pod_groups()) continue;
    if (owner.kind->has_workload_per_replica())
      owner.replica = as_index(kube::annotation_of(workload, api::replica_annotation));
    owner.is_confirmed = find_job(owner, kube::namespace_in(key)) != nullptr;
    owner.has_default_name = true;
    const std::string_view space = kube::namespace_in(key);
    if (key == default_key_of(owner, space) || key == legacy_key_of(owner, space))
      owners_.try_emplace(key, std::move(owner));
  }
}

/// What a slice is depends on the others of its job.
void OwnerIndex::note_slice(const std::string& key, kube::Change change, const Value& workload) {
  const std::string_view space = kube::namespace_in(key);
  const std::pair entry(kube::key_of(space, first_slice_of(workload)), key);
  if (change == kube::Change::Stored) {
    slices_.insert(entry);
  } else {
    slices_.erase(entry);
  }
  const Owner job = from_reference(settings_->kind_of(controller_of(workload)), controller_of(workload));
  if (!job.kind) return;
  changed_(default_key_of(job, space));
  std::ranges::for_each(others_of(space, job.uid), changed_);
}

void OwnerIndex::disown(const std::string& key, std::string_view unless_uid) {
  const auto former = controller_uids_.find(key);
  if (former == controller_uids_.end() || former->second == unless_uid) return;
  const std::string_view space = kube::namespace_in(key);
  other_owners_.erase({kube::key_of(space, former->second), key});
  controller_uids_.erase(former);
  if (const auto job = owners_.extract(key)) {
    const std::string default_key = default_key_of(job.mapped(), space);
    if (owners_.contains(default_key)) changed_(default_key);
  }
}

bool OwnerIndex::pair(const JobKind& kind, const Value& job, std::optional<std::int32_t> replica,
                      bool is_wanted) {
  Owner owner = as_owner(kind, job);
  owner.is_confirmed = owner.has_default_name = true;
  owner.replica = replica;
  const std::string key = default_key_of(owner, kube::namespace_of(job));
  if (!is_wanted && !owners_.contains(key)) return false;
  owners_.insert_or_assign(key, std::move(owner));
  changed_(key);
  if (const std::string legacy = legacy_key_in_place_of(key); !legacy.empty()) {
    owners_.at(legacy).is_confirmed = true;
    changed_(legacy);
  }
  return true;
}

void OwnerIndex::on_job(const JobKind& kind, const Value& job) {
  const bool is_ours = kind.makes_pod_groups()
                           ? holds_its_pods(kind, job)
                           : !kind.is_pod() || ownership_of(job, *settings_) == Ownership::Single;
  if (kind.has_workload_per_replica()) {
    const std::int64_t wanted =
        is_ours ? std::min(job["spec"]["replicas"].integer().value_or(1), max_replicas_ahead) : 0;
    const std::int64_t present = is_ours ? job["status"]["replicas"].integer().value_or(0) : 0;
    for (std::int32_t replica = 0;
         pair(kind, job, replica, replica < std::max(wanted, std::min(present, max_replicas_ahead)));)
      ++replica;
    return;
  }
  pair(kind, job, std::nullopt, is_ours);
  for (const std::string& other : others_of(kube::namespace_of(job), kube::uid_of(job))) {
    if (const auto known = owners_.find(other); known != owners_.end()) known->second.is_confirmed = true;
    changed_(other);
  }
}

void OwnerIndex::on_companion(const JobKind& kind, kube::Change change, const Value& companion) {
  const std::string_view space = kube::namespace_of(companion);
  const Value& reference = controller_of(companion);
  if (kind.description().resource.is_type_of(reference)) {
    const std::pair entry(kube::key_of(space, reference["uid"].text()), kube::key_of(companion));
    dependents_.erase(entry);
    if (change == kube::Change::Stored) dependents_.insert(entry);
  }
  const kube::Cache& jobs = cache_of(kind.resource());
  if (kind.description().adapter->takes_templates_from_companion()) {
    for (const std::string& key : jobs.keys()) on_job(kind, *jobs.find(key));
  } else if (const kube::Object job = jobs.find(kube::key_of(space, reference["name"].text()))) {
    on_job(kind, *job);
  }
}

void OwnerIndex::on_member(const std::string& home, const Pod& pod) {
  if (pod.ownership != Ownership::Replica) {
    changed_(home);
    if (const std::string legacy = legacy_key_in_place_of(home); !legacy.empty()) changed_(legacy);
    std::ranges::for_each(listed_after(slices_, home), changed_);
    return;
  }
  const JobKind& kind = *pod.maker;
  const auto [job_name, index] = kind.replica_of(pod.labels);
  const kube::Object set =
      cache_of(kind.resource()).find(kube::key_of(kube::namespace_in(pod.key), job_name));
  if (const std::optional<std::int32_t> replica = as_index(index); set && replica)
    pair(kind, *set, replica, holds_its_pods(kind, *set));
}

std::string OwnerIndex::legacy_key_in_place_of(const std::string& key) const {
  const Owner* owner = owner_of(key);
  const std::string legacy = owner ? legacy_key_of(*owner, kube::namespace_in(key)) : "";
  const Owner* same = legacy.empty() || legacy == key ? nullptr : owner_of(legacy);
  return same != nullptr && same->uid == owner->uid && !cache_of(api::workloads).version_at(legacy).empty()
             ? legacy
             : "";
}

const OwnerIndex::Owner* OwnerIndex::owner_of(const std::string& key) const {
  const auto known = owners_.find(key);
  return known == owners_.end() ? nullptr : &known->second;
}

kube::Object OwnerIndex::find_job(const Owner& owner, std::string_view namespace_name) const {
  kube::Object job = cache_of(owner.kind->resource()).find(kube::key_of(namespace_name, owner.name));
  return job && kube::uid_of(*job) == owner.uid ? job : nullptr;
}

std::vector<std::string> OwnerIndex::others_of(std::string_view namespace_name, std::string_view uid) const {
  return listed_after(other_owners_, kube::key_of(namespace_name, uid));
}

std::vector<kube::Object> OwnerIndex::workloads_of(const JobKind& kind, const Value& job) const {
  std::vector<std::string> keys = others_of(kube::namespace_of(job), kube::uid_of(job));
  keys.push_back(default_key_of(as_owner(kind, job), kube::namespace_of(job)));
  std::vector<kube::Object> workloads;
  for (const std::string& key : keys) {
    if (kube::Object workload = cache_of(api::workloads).find(key)) workloads.push_back(std::move(workload));
  }
  return workloads;
}

std::string OwnerIndex::other_workload_of(const JobKind& kind, const Value& job) const {
  const std::string_view space = kube::namespace_of(job);
  const std::vector<std::string> keys = others_of(space, kube::uid_of(job));
  if (keys.empty()) return "";
  if (const std::string_view prebuilt = prebuilt_workload_of(job); !prebuilt.empty())
    return std::ranges::contains(keys, kube::key_of(space, prebuilt)) ? kube::key_of(space, prebuilt) : "";

  const kube::Cache& workloads = cache_of(api::workloads);
  if (!workloads.version_at(default_key_of(as_owner(kind, job), space)).empty()) return "";
  std::string chosen;
  for (const std::string& key : keys) {
    const kube::Object workload = workloads.find(key);
    if (workload && !is_true(*workload, "Finished") && (chosen.empty() || is_true(*workload, "Admitted")))
      chosen = key;
  }
  return chosen;
}

std::vector<kube::Object> OwnerIndex::dependents_of(const JobKind& kind, const Value& job) const {
  const kube::Cache& companions = cache_of(as_resource(kind.description().companions.front()));
  std::vector<kube::Object> dependents;
  for (const std::string& key :
       listed_after(dependents_, kube::key_of(kube::namespace_of(job), kube::uid_of(job)))) {
    kube::Object dependent = companions.find(key);
    if (dependent && controller_of(*dependent)["uid"].text() == kube::uid_of(job))
      dependents.push_back(std::move(dependent));
  }
  return dependents;
}

QueuedAncestor OwnerIndex::queued_ancestor_of(const Value& job) const {
  const std::string_view space = kube::namespace_of(job);
  QueuedAncestor found = QueuedAncestor::None;
  kube::Object parent;
  for (int depth = 0; depth < max_ancestors; ++depth) {
    const Value& reference = controller_of(parent ? *parent : job);
    const Owner owner = from_reference(settings_->kind_of(reference), reference);
    const bool has_workload = !others_of(space, owner.uid).empty();
    if (owner.kind == nullptr || owner.kind->is_gated()) return has_workload ? QueuedAncestor::MayRun : found;
    parent = find_job(owner, space);
    if (!parent) {
      const kube::Cache& cache = cache_of(owner.kind->resource());
      if (has_workload || (!cache.is_filled() && cache.list_outcome() == kube::Outcome::Unknown))
        return QueuedAncestor::MayRun;
      return cache.is_filled() ? found : std::max(found, QueuedAncestor::Unlisted);
    }
    const JobFacts facts{.names_queue = !kube::label_of(*parent, queue_name_label).empty()};
    if (!has_workload && !is_managed(management_of(facts, settings_->managed_jobs))) continue;
    // Our copy of the parent can lag behind its start, but we have seen the admission that led to that.
    const auto is_admitted = [](const kube::Object& workload) { return is_true(*workload, "Admitted"); };
    const bool waits = owner.kind->is_suspended(*parent) && !kube::is_being_deleted(*parent) &&
                       std::ranges::none_of(workloads_of(*owner.kind, *parent), is_admitted);
    found = waits ? QueuedAncestor::Waits : QueuedAncestor::MayRun;
  }
  return found;
}

bool OwnerIndex::is_job_in_doubt(const std::string& key) const {
  const Owner* owner = owner_of(key);
  return owner != nullptr && !owner->is_confirmed;
}

void OwnerIndex::look_up_job(const std::string& key, kube::Client& client, kube::Client::Done done) {
  const Owner& asked = owners_.at(key);
  const kube::Resource& resource = asked.kind->resource();
  client.get(resource, kube::namespace_in(key), asked.name,
             [this, key, &resource, uid = asked.uid, done = std::move(done)](kube::Reply reply) {
               const bool is_gone =
                   reply.ok() ? kube::uid_of(reply.body) != uid : reply.outcome == kube::Outcome::NotFound;
               if (reply.ok()) cache_of(resource).learn(reply.body);
               if (const auto known = owners_.find(key); known != owners_.end() && known->second.uid == uid)
                 known->second.is_confirmed |=
                     is_gone || find_job(known->second, kube::namespace_in(key)) != nullptr;
               done(std::move(reply));
             });
}

}  // namespace kueuec::controller
