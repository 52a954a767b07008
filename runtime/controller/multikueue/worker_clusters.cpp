#include "runtime/controller/multikueue/worker_clusters.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "runtime/controller/plan/admission_checks.h"
#include "runtime/controller/plan/remote_copies.h"
#include "runtime/kube/clock.h"

namespace kueuec::controller {

WorkerClusters::WorkerClusters(kube::Watches& watches, const Settings& settings,
                               RemoteClient::Changed changed)
    : watches_(&watches),
      settings_(&settings),
      changed_(std::move(changed)),
      configs_(&watches.add(api::multikueue_configs, kube::Need::Optional,
                            [this](kube::Change, const Value&) { have_objects_changed_ = true; })),
      clusters_(&watches.add(api::multikueue_clusters, kube::Need::Optional,
                             [this](kube::Change, const Value&) { have_objects_changed_ = true; })),
      writer_(watches.client(), nullptr,
              [this](const kube::Resource&, const std::string& name) { to_describe_.push(name); }) {}

void WorkerClusters::follow(const Policy& policy) {
  policy_ = &policy;
  have_objects_changed_ = true;
}

kube::Clock::duration WorkerClusters::advance() {
  bool has_changed = std::exchange(have_objects_changed_, false);
  if (has_changed) find_workers();
  kube::Clock::duration rest = kube::until_woken;
  for (auto& [name, worker] : workers_) {
    rest = std::min(rest, worker.advance());
    if (!worker.take_change()) continue;
    has_changed = true;
    to_describe_.push(name);
  }
  if (has_changed) {
    have_checks_changed_ = true;
    std::ranges::for_each(dispatched_, changed_);
  }
  while (!to_describe_.empty()) describe_cluster(to_describe_.pop());
  return rest;
}

WorkerCluster& WorkerClusters::add_worker(std::string_view name) {
  return workers_.try_emplace(std::string(name), std::string(name), watches_->client(), *settings_, changed_)
      .first->second;
}

void WorkerClusters::find_workers() {
  for (const std::string& name : clusters_->keys()) add_worker(name);
  for (const CheckSettings& settings : policy_->check_settings) {
    if (settings.kind == api::multikueue_clusters.kind && !settings.meta.is_context)
      add_worker(settings.meta.name);
  }
  for (auto& [name, worker] : workers_) {
    worker.set_source(settings_named(name, *clusters_, *policy_));
    to_describe_.push(name);
  }
}

void WorkerClusters::describe_cluster(const std::string& name) {
  const WorkerCluster& worker = workers_.at(name);
  const kube::Object object = clusters_->find(name);
  if (!object || worker.contact() == RemoteWorkload::Contact::FirstAttempt ||
      writer_.is_busy_with(api::multikueue_clusters, name))
    return;
  const bool is_active = worker.contact() == RemoteWorkload::Contact::Reachable;
  const WorkerCluster::Trouble words =
      is_active ? WorkerCluster::Trouble{"Active", "Connected"} : worker.trouble();
  if (auto write = show_activity(api::multikueue_clusters, *object, is_active, words.reason, words.message,
                                 kube::wall_time()))
    writer_.send(std::move(*write), *clusters_);
}

std::expected<std::vector<std::string>, std::string> WorkerClusters::workers_of(
    const AdmissionCheck& check) const {
  return settings_of(check, *configs_, *policy_).transform([](const Value& config) {
    const auto name_in = [](const Value& name) { return std::string(name.text()); };
    return std::vector(std::from_range, config["clusters"].items() | std::views::transform(name_in));
  });
}

std::optional<Write> WorkerClusters::describe_check(const Value& object, const AdmissionCheck& check) const {
  const auto names = workers_of(check);
  if (!names) return show_activity(api::checks, object, false, "BadConfig", names.error(), kube::wall_time());
  std::vector<std::string> unusable;
  for (const std::string& name : *names) {
    const auto worker = workers_.find(name);
    const Contact contact =
        worker == workers_.end() ? RemoteWorkload::Contact::Lost : worker->second.contact();
    if (contact == RemoteWorkload::Contact::FirstAttempt || have_objects_changed_) return std::nullopt;
    if (contact == RemoteWorkload::Contact::Lost) unusable.push_back(ticked(name));
  }
  const bool is_active = unusable.size() < names->size();
  if (is_active && unusable.empty())
    return show_activity(api::checks, object, true, "Active", "All of its workers are connected",
                         kube::wall_time());
  return show_activity(api::checks, object, is_active, is_active ? "SomeActiveClusters" : "NoUsableClusters",
                       "These workers are missing or out of reach: " + join_words(unusable),
                       kube::wall_time());
}

Dispatch WorkerClusters::of(const std::string& key, const ObservedState& observed) const {
  const Value& workload = or_null(observed.workload);
  Dispatch dispatch;
  std::vector<std::string> listed;
  for (const Value& entry : workload["status"]["admissionChecks"].items()) {
    const AdmissionCheck* check = find_named(policy_->checks, entry["name"].text());
    if (check == nullptr || check->controller != multikueue_controller) continue;
    dispatch.check = check->meta.name;
    listed = workers_of(*check).value_or(listed);
  }
  for (const WorkerCluster& worker : workers_ | std::views::values)
    dispatch.remotes.push_back(worker.remote_of(key, observed.kind));
  for (std::string& name : listed) {
    const auto remote = std::ranges::find(dispatch.remotes, name, &RemoteWorkload::worker);
    if (remote != dispatch.remotes.end() && remote->contact == RemoteWorkload::Contact::Reachable)
      dispatch.candidates.push_back(std::move(name));
  }
  // A job that has lost its Workload may still say that it has pods.
  const bool is_stray = workload.is_null() && why_not_dispatched(observed).empty();
  if (dispatch.check.empty() && worker_of(workload).empty() && !is_stray &&
      std::ranges::none_of(dispatch.remotes, &RemoteWorkload::has_anything))
    dispatch.remotes.clear();
  return dispatch;
}

void WorkerClusters::note(const std::string& key, const ObservedState& observed) {
  const std::string_view home = worker_of(or_null(observed.workload));
  const bool is_live = observed.object.admission && !observed.object.finished;
  if (is_live && (!observed.dispatch.check.empty() || !home.empty())) {
    dispatched_.insert(key);
  } else {
    dispatched_.erase(key);
  }
  if (is_live && !home.empty() && !workers_.contains(home)) {
    WorkerCluster& unknown = add_worker(home);
    unknown.set_source(settings_named(home, *clusters_, *policy_));
    unknown.advance();
  }
  // What the links remember of it must not outlast it.
  if (!observed.workload && observed.dispatch.remotes.empty()) send(key, {});
}

void WorkerClusters::send(const std::string& key, RemoteWrites remote_writes) {
  for (auto& [name, worker] : workers_) {
    if (RemoteClient* client = worker.client()) client->send(key, std::move(remote_writes[name]));
  }
}

}  // namespace kueuec::controller
