#include "runtime/controller/policy_source.h"

#include <algorithm>
#include <concepts>
#include <expected>
#include <set>

#include "compiler/driver/manifests.h"
#include "compiler/policy/normalize.h"
#include "compiler/policy/validate.h"
#include "runtime/controller/api.h"
#include "runtime/controller/log.h"
#include "runtime/controller/workload_status.h"

namespace kueuec::controller {
namespace {

/// The parts of an object that can change a decision, so that a change of any other costs nothing.
Value meaning_of(const Value& object) {
  Value meaning = object;
  meaning.erase("metadata");
  meaning.at("status") = Value::Array{object["kind"].text() == api::checks.kind && is_true(object, "Active"),
                                      kube::is_being_deleted(object)};
  return meaning;
}

std::expected<Policy, std::string> read_object(const Value& object) {
  Policy policy;
  Diagnostics diagnostics;
  read_manifest(object, Sources(), policy, diagnostics);
  if (!diagnostics.has_errors()) validate(policy, diagnostics);
  if (diagnostics.has_errors()) return std::unexpected(first_complaint(diagnostics));

  // Unlike a file, a cluster has status, so a check that does not say that it is active is not.
  for (AdmissionCheck& check : policy.checks) check.active = is_true(object, "Active");
  for (Queue& queue : policy.queues) {
    if (kube::is_being_deleted(object)) queue.stop.value = std::max(queue.stop.value, StopPolicy::Hold);
  }
  return policy;
}

/// Finds the live objects that a compiled policy leaves to the cluster.
class Supplement {
 public:
  Supplement(const Policy& authority, const Policy& live) : authority_(&authority), live_(&live) {}

  Policy collect() && {
    take_all(&Policy::local_queues);
    take_all(&Policy::priorities);
    take_all(&Policy::pod_priorities);
    take_all(&Policy::limit_ranges);
    take_all(&Policy::runtime_classes);

    // Quota comes in only by invitation: any other queue or cohort could undo what was verified.
    take_invited(&Policy::queues, ExternalKind::Queue);
    take_invited(&Policy::cohorts, ExternalKind::Cohort);
    take_invited(&Policy::flavors, ExternalKind::Flavor);
    take_invited(&Policy::checks, ExternalKind::Check);
    take_invited(&Policy::topologies, ExternalKind::Topology);
    while (!invited_.empty()) take_next();
    return std::move(taken_);
  }

 private:
  using Name = std::pair<ExternalKind, std::string>;

  /// An object that the compiler saw only as context gives way to the real one.
  template <class T>
  bool is_left_open(std::vector<T> Policy::* list, const Metadata& meta) const {
    const T* defined = find_named(authority_->*list, meta.name, meta.namespace_name);
    return !defined || defined->meta.is_context;
  }

  template <class T>
  void take_all(std::vector<T> Policy::* list) {
    for (const T& object : live_->*list) {
      if (is_left_open(list, object.meta)) (taken_.*list).push_back(object);
    }
  }

  template <class T>
  void take_invited(std::vector<T> Policy::* list, ExternalKind kind) {
    for (const T& object : live_->*list) {
      const std::string& name = object.meta.name;
      if (authority_->is_external(kind, name) || find_named(authority_->*list, name)) invite(kind, name);
    }
  }

  void invite(ExternalKind kind, const std::string& name) {
    if (seen_.emplace(kind, name).second) invited_.emplace_back(kind, name);
  }

  void take_next() {
    const auto [kind, name] = invited_.back();
    invited_.pop_back();
    switch (kind) {
      case ExternalKind::Queue: take(&Policy::queues, name); break;
      case ExternalKind::Cohort: take(&Policy::cohorts, name); break;
      case ExternalKind::Flavor: take(&Policy::flavors, name); break;
      case ExternalKind::Check: take(&Policy::checks, name); break;
      case ExternalKind::Topology: take(&Policy::topologies, name); break;
      case ExternalKind::Priority: break;
    }
  }

  /// Takes one object, and invites those that it needs.
  template <class T>
  void take(std::vector<T> Policy::* list, std::string_view name) {
    const T* object = find_named(live_->*list, name);
    if (!object || !is_left_open(list, object->meta)) return;
    (taken_.*list).push_back(*object);
    if constexpr (std::derived_from<T, QuotaHolder>) {
      if (object->parent) invite(ExternalKind::Cohort, object->parent->value);
      for (const ResourceGroup& group : object->groups) {
        for (const FlavorQuota& quota : group.flavors) invite(ExternalKind::Flavor, quota.flavor.value);
      }
    }
    if constexpr (std::same_as<T, Queue>) {
      for (const CheckUse& use : object->checks) invite(ExternalKind::Check, use.check.value);
    }
    if constexpr (std::same_as<T, Flavor>) {
      if (object->topology) invite(ExternalKind::Topology, object->topology->value);
    }
  }

  const Policy* authority_;
  const Policy* live_;
  Policy taken_;
  std::set<Name> seen_;
  std::vector<Name> invited_;
};

Policy combine(const Policy& authority, const Policy& live) {
  Policy policy = authority;
  overlay(policy, Supplement(authority, live).collect());
  for (AdmissionCheck& check : policy.checks) {
    if (const AdmissionCheck* real = find_named(live.checks, check.meta.name)) check.active = real->active;
  }
  // On a cluster, a name that was promised and is not there is simply missing.
  policy.externals.clear();
  return policy;
}

/// Counts itself and a parent that has no object, and goes round a cycle once.
std::size_t depth_of(const Cohort& cohort, const Policy& policy) {
  std::set<const Cohort*> children;
  const Cohort* at = &cohort;
  while (at != nullptr && at->parent && children.insert(at).second)
    at = find_named(policy.cohorts, at->parent->value);
  return children.size() + 1;
}

/// Cohorts that are each valid can nest deeper than a table allows. That must not cost the others their
/// policy.
void drop_deep_cohorts(Policy& policy) {
  std::vector<Cohort> kept;
  for (const Cohort& cohort : policy.cohorts) {
    if (depth_of(cohort, policy) <= max_cohort_depth) {
      kept.push_back(cohort);
    } else {
      log::warning("Cohort {} is left out: cohorts nest more than {} deep", cohort.meta.name,
                   max_cohort_depth);
    }
  }
  policy.cohorts = std::move(kept);
}

}  // namespace

PolicySource::PolicySource(Watches& watches, std::optional<Policy> authority)
    : authority_(std::move(authority)) {
  const auto on_change = std::bind_front(&PolicySource::on_object, this);
  for (const kube::Resource& resource : {api::cluster_queues, api::local_queues, api::cohorts, api::flavors,
                                         api::priorities, api::checks, api::topologies}) {
    watches.add(resource, authority_ ? Need::Optional : Need::Required, on_change);
  }
  for (const kube::Resource& resource : {api::pod_priorities, api::limit_ranges, api::runtime_classes}) {
    watches.add(resource, Need::Required, on_change);
  }
  watches.add(api::namespaces, Need::Required, std::bind_front(&PolicySource::on_namespace, this));
}

std::optional<Policy> PolicySource::take_policy() {
  if (!std::exchange(has_changed_, false)) return std::nullopt;
  Policy policy;
  for (const auto& [key, object] : live_) {
    if (object.last_good) append(policy, *object.last_good);
  }
  // A cluster defines nothing twice, so depth is all that this could complain of.
  Diagnostics ignored;
  normalize(policy, ignored);
  if (authority_) policy = combine(*authority_, policy);
  drop_deep_cohorts(policy);
  return policy;
}

void PolicySource::on_object(kube::Change change, const Value& object) {
  const std::string key = fmt::format("{} {}", object["kind"].text(), kube::key_of(object));
  if (change == kube::Change::Removed) {
    live_.erase(key);
    has_changed_ = true;
    return;
  }
  LiveObject& live = live_[key];
  Value meaning = meaning_of(object);
  if (meaning == live.meaning) return;
  live.meaning = std::move(meaning);
  if (auto policy = read_object(object)) {
    live.last_good = std::move(*policy);
    has_changed_ = true;
  } else {
    log::warning("{} is invalid, so {}: {}", key,
                 live.last_good ? "its last valid version stays in force" : "it is left out", policy.error());
  }
}

void PolicySource::on_namespace(kube::Change change, const Value& object) {
  if (change == kube::Change::Removed) return;
  const std::string name(kube::name_of(object));
  const Namespace* defined = authority_ ? find_named(authority_->namespaces, name) : nullptr;
  Labels labels = defined && !defined->meta.is_context ? defined->meta.labels : Labels();
  for (const Member& label : object["metadata"]["labels"].members()) {
    labels.emplace(label.key, label.value.text());
  }
  changed_namespaces_[name] = std::move(labels);
}

}  // namespace kueuec::controller
