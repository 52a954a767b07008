#include "runtime/controller/workloads/roster.h"

#include <algorithm>

#include "compiler/jobs/job.h"
#include "compiler/policy/validate.h"
#include "runtime/controller/clock.h"
#include "runtime/controller/pods/membership.h"
#include "runtime/controller/workloads/compose.h"
#include "runtime/controller/workloads/pod_templates.h"
#include "runtime/controller/workloads/workload_status.h"

namespace kueuec::controller {
namespace {

/// Owners can form a cycle.
constexpr int max_ancestors = 10;

std::vector<SharedPod> tied_as(Tie tie, std::vector<SharedPod> pods) {
  std::erase_if(pods, [&](const SharedPod& pod) { return pod->tie != tie; });
  return pods;
}

bool has_slices(const JobKind& kind, const Value& job) {
  return is_elastic(kind.description(), job) && prebuilt_workload_of(job).empty();
}

}  // namespace

Roster::Roster(Watches& watches, const Settings& settings, const Pairing::Changed& changed)
    : watches_(&watches),
      settings_(&settings),
      changed_(changed),
      pairing_(settings, changed),
      pods_(watches, settings,
            {std::bind_front(&Roster::on_pod, this), std::bind_front(&Pairing::on_member, &pairing_)}) {
  watch(api::workloads, Need::Required);
  for (const SharedKind& kind : settings.kinds) {
    if (kind->family() == Family::Pod) watch_pods();
    // Each pod of a Deployment is queued on its own.
    if (kind->family() != Family::Deployment) watch(kind->resource(), Need::Optional);
    for (const ResourceName& companion : kind->description().companions)
      watch(as_resource(companion), Need::Optional);
  }
}

void Roster::watch(const kube::Resource& resource, Need need) {
  if (pairing_.has_cache(resource)) return;
  kube::Selection all(resource);
  all.changes_often = true;
  pairing_.add_cache(watches_->add(all, need, std::bind_front(&Roster::on_object, this)));
}

void Roster::watch_pods() { pairing_.add_cache(pods_.start()); }

void Roster::on_object(kube::Change change, const Value& object) {
  if (is_workload_object(object)) pairing_.on_workload(change, object);
  for (const SharedKind& kind : settings_->kinds) {
    const KindDescription& description = kind->description();
    if (description.resource.is_type_of(object)) {
      if (is_elastic(description, object)) watch_pods();
      pairing_.on_job(*kind, object);
    }
    if (std::ranges::any_of(description.companions,
                            [&](const ResourceName& name) { return name.is_type_of(object); }))
      on_companion(*kind, object);
  }
}

void Roster::on_companion(const JobKind& kind, const Value& companion) {
  const kube::Cache& jobs = cache_of(kind.resource());
  if (kind.family() == Family::Train) {
    for (const std::string& key : jobs.keys()) pairing_.on_job(kind, *jobs.find(key));
  } else if (const kube::Object owner = jobs.find(kube::key_of(
                 kube::namespace_of(companion), kube::controller_of(companion)["name"].text()))) {
    pairing_.on_job(kind, *owner);
  }
}

void Roster::on_pod(kube::Change change, const Value& pod) {
  if (nodes_) nodes_->note_pod(change, pod);
  if (const JobKind* kind = settings_->kind_of(Family::Pod)) pairing_.on_job(*kind, pod);
}

void Roster::follow(const Table& table) {
  table_ = &table;
  lends_job_labels_ = std::ranges::any_of(table.quota_nodes, [](const Table::QuotaNode& quota_node) {
    return quota_node.rule_summary.asks(Attribute::Label);
  });
  const auto has_topology = [](const Table::Flavor& flavor) { return is_set(flavor.topology); };
  if (nodes_ || std::ranges::none_of(table.flavors, has_topology)) return;
  watch_pods();
  nodes_.emplace(*watches_, *pods_.cache(), [this] { std::ranges::for_each(placed_, changed_); });
}

void Roster::follow_checks(const Policy& policy) {
  policy_ = &policy;
  const auto has_check_of = [&](std::string_view controller) {
    return std::ranges::contains(policy.checks, controller, &AdmissionCheck::controller);
  };
  if (!fleet_ && has_check_of(multikueue_controller)) fleet_.emplace(*watches_, *settings_, changed_);
  if (fleet_) fleet_->follow(policy);
  if (provisioning_ || !has_check_of(provisioning_controller)) return;
  provisioning_.emplace(*watches_, changed_);
  pairing_.add_cache(provisioning_->requests());
  pairing_.add_cache(provisioning_->templates());
}

std::optional<Write> Roster::describe_check(const Value& object) const {
  const AdmissionCheck* check = find_named(policy_->checks, kube::name_of(object));
  if (check == nullptr || !is_complete()) return std::nullopt;
  if (provisioning_ && check->controller == provisioning_controller)
    return provisioning_->describe_check(object, *check, *policy_);
  return fleet_ && check->controller == multikueue_controller ? fleet_->describe_check(object, *check)
                                                              : std::nullopt;
}

bool Roster::take_change_of_checks() {
  if (!is_complete()) return false;
  const bool has_fleet_changed = fleet_ && fleet_->take_change();
  return (provisioning_ && provisioning_->take_change()) || has_fleet_changed;
}

void Roster::brief(Engine& engine) {
  if (nodes_) nodes_->brief(engine);
}

void Roster::note_placement(const std::string& key, const Situation& situation) {
  const std::optional<Admission>& admission = situation.object.admission;
  const auto is_placed = [](const PodSetAssignment& pod_set) { return !pod_set.domains.empty(); };
  if (admission && !situation.object.finished &&
      (std::ranges::any_of(admission->pod_sets, is_placed) ||
       !pod_sets_to_place(*situation.workload).empty())) {
    placed_.insert(key);
  } else {
    placed_.erase(key);
  }
}

Situation Roster::situation_of(const std::string& key) const {
  const kube::Cache& workloads = cache_of(api::workloads);
  const std::string_view space = kube::namespace_in(key);
  Situation situation{.name = std::string(kube::name_in(key)),
                      .workload = workloads.find(key),
                      .pod_cache = pods_.cache(),
                      .now = wall_time()};
  if (const Pairing::Owner* owner = pairing_.owner_of(key)) {
    situation.kind = owner->kind;
    situation.replica = owner->replica;
    kube::Object job = pairing_.find_job(*owner, space);
    if (job && (owner->is_namesake || has_slices(*owner->kind, *job) ||
                pairing_.stand_in_for(*owner->kind, *job) == key))
      situation.job = std::move(job);
  }
  if (pods_.cache()) add_pods(key, situation);
  if (situation.workload) {
    Diagnostics diagnostics;
    situation.object = read_workload(*situation.workload, situation, diagnostics);
    if (!diagnostics.has_errors()) validate(situation.object.workload, diagnostics);
    situation.defect = first_complaint(diagnostics);
    if (provisioning_) situation.provisioning = provisioning_->of(*situation.workload, *policy_);
  }
  if (fleet_) situation.dispatch = fleet_->of(key, situation);
  if (nodes_ && situation.is_admitted() && !situation.object.finished)
    situation.failed_hosts = nodes_->failed_hosts(situation, *table_);
  if (!situation.job) return situation;

  const JobKind& kind = *situation.kind;
  const Value& job = *situation.job;
  if (const std::optional<CompanionName> name = companion_of(kind.description(), job))
    situation.companion =
        cache_of(as_resource(*name->resource)).find(kube::key_of(name->namespace_name, name->name));
  situation.state =
      kind.is_gated() ? state_of_pods(situation) : kind.state(job, or_null(situation.companion));
  if (!situation.workload && !situation.is_group) {
    situation.prebuilt = workloads.find(kube::key_of(space, prebuilt_workload_of(job)));
    situation.is_queued_otherwise = (!kind.is_gated() && has_queued_ancestor(job)) ||
                                    (!has_slices(kind, job) && !pairing_.stand_in_for(kind, job).empty());
  }
  if (has_slices(kind, job)) add_slices(situation);
  return situation;
}

void Roster::add_slices(Situation& situation) const {
  const Slices slices(pairing_.workloads_of(*situation.kind, *situation.job));
  if (!situation.workload) {
    situation.is_queued_otherwise |= slices.current() != nullptr;
    return;
  }
  situation.slice = slices.role_of(*situation.workload);
  situation.has_successor = slices.successor() != nullptr;
  if (Diagnostics ignored; situation.slice == SliceRole::Successor)
    situation.predecessor = read_workload(*slices.current(), situation, ignored);
}

void Roster::add_pods(const std::string& key, Situation& situation) const {
  const std::string_view space = kube::namespace_in(key);
  situation.strangers = tied_as(Tie::Group, pods_.at(key));
  if (is_plain_group(situation)) {
    situation.kind = settings_->kind_of(Family::Pod);
    situation.is_group = true;
    situation.pods = std::exchange(situation.strangers, {});
    if (!situation.pods.empty())
      situation.job = pods_.cache()->find(std::ranges::min(situation.pods, {}, &Pod::is_lost)->key);
  } else if (situation.kind == nullptr || !situation.kind->is_gated()) {
    const std::string_view first_slice = first_slice_of(or_null(situation.workload));
    situation.pods =
        tied_as(Tie::Marked, pods_.at(first_slice.empty() ? key : kube::key_of(space, first_slice)));
  } else if (situation.kind->family() == Family::Pod) {
    if (situation.job) situation.pods = {std::make_shared<const Pod>(read_pod(*situation.job, Tie::Single))};
  } else {
    situation.is_group = true;
    const Pairing::Owner& maker = *pairing_.owner_of(key);
    situation.pods = pods_.at(
        maker.replica ? replica_home(space, maker.name, std::to_string(*maker.replica))
                      : kube::key_of(space, workload_name(maker.kind->resource(), maker.name, maker.uid)));
    std::erase_if(situation.pods, [](const SharedPod& pod) { return pod->tie < Tie::StatefulSet; });
    situation.is_queued_otherwise = !pairing_.elder_in_place_of(key).empty();
  }
}

/// The pods that name the Workload as their group's are still among the `strangers`.
bool Roster::is_plain_group(const Situation& situation) const {
  if (situation.kind) return false;
  if (!situation.workload) return !situation.strangers.empty();
  if (kube::annotation_of(*situation.workload, api::group_workload_annotation) != "true") return false;
  const std::span<const Value> owners = (*situation.workload)["metadata"]["ownerReferences"].items();
  const auto is_pod = [](const Value& owner) { return owner["kind"].text() == api::pods.kind; };
  return !situation.strangers.empty() ||
         (settings_->queues_plain_pods && !owners.empty() && std::ranges::all_of(owners, is_pod));
}

bool Roster::has_queued_ancestor(const Value& job) const {
  const std::string_view space = kube::namespace_of(job);
  kube::Object parent;
  for (int depth = 0; depth < max_ancestors; ++depth) {
    const Value& reference = kube::controller_of(parent ? *parent : job);
    const std::string uid(reference["uid"].text());
    if (!pairing_.others_of(space, uid).empty()) return true;
    const JobKind* kind = settings_->kind_of(reference);
    if (kind == nullptr || kind->is_gated()) return false;
    parent = pairing_.find_job({kind, std::string(reference["name"].text()), uid}, space);
    if (!parent) return false;
    if (settings_->manages_unlabelled_jobs || !kube::label_of(*parent, queue_name_label).empty()) return true;
  }
  return false;
}

WorkloadObject Roster::read_workload(const Value& workload, const Situation& situation,
                                     Diagnostics& diagnostics) const {
  WorkloadObject object = read_workload_object(workload, diagnostics);
  const bool keeps_place = !settings_->readiness || !settings_->readiness->requeues_at_back;
  if (keeps_place && reason_of(workload, "Evicted") == spell(EvictionReason::NotReady))
    object.queued = Instant::parse(workload["metadata"]["creationTimestamp"].text());

  Labels& labels = object.workload.meta.labels;
  if (!lends_job_labels_) {
    labels.clear();
  } else if (situation.job) {
    for (const Member& label : (*situation.job)["metadata"]["labels"].members())
      labels.emplace(label.key, label.value.text());
  }
  return object;
}

}  // namespace kueuec::controller
