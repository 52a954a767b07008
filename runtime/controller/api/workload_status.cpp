#include "runtime/controller/api/workload_status.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/quantity.h"
#include "compiler/jobs/workload_object.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

constexpr std::string_view past_time_field = "accumulatedPastExecutionTimeSeconds";
constexpr std::string_view delay_field = "delayedTopologyRequest";

// What `api::admission_manager` owns. Whoever applies under that name must repeat all of it, or it is
// removed.
constexpr auto admission_fields =
    spelled_as("admission", "admissionChecks", "requeueState", "resourceRequests", "schedulingStats",
               past_time_field, "clusterName", "nominatedClusterNames", "unhealthyNodes", "preemptionGates");
constexpr auto admission_conditions =
    spelled_as("QuotaReserved", "Admitted", "Evicted", "Preempted", "Requeued", "DeactivationTarget",
               "PodsReady", "Finished", "BlockedOnPreemptionGates");

Value admission_part(Value status) {
  Value part = Value::object();
  for (const std::string_view key : admission_fields) {
    if (!status[key].is_null()) part.at(key) = std::move(status.at(key));
  }
  for (Value& condition : status.at("conditions").mutable_items()) {
    if (std::ranges::contains(admission_conditions, condition["type"].text()))
      part.at("conditions").mutable_items().push_back(std::move(condition));
  }
  return part;
}

std::string_view requeue_reason(std::string_view eviction) {
  if (eviction.starts_with(spell(EvictionReason::Deactivated))) return "Reactivated";
  if (eviction == spell(EvictionReason::QueueStopped)) return "ClusterQueueRestarted";
  if (eviction == spell(EvictionReason::LocalQueueStopped)) return "LocalQueueRestarted";
  return "BackoffFinished";
}

void count_eviction(Value& tallies, const Eviction& eviction) {
  Value::Array& items = tallies.mutable_items();
  auto counts = std::ranges::find_if(items, [&](const Value& each) {
    return each["reason"].text() == spell(eviction.reason) &&
           each["underlyingCause"].text() == eviction.cause;
  });
  if (counts == items.end())
    counts = items.insert(
        counts, Value::object({{"reason", spell(eviction.reason)}, {"underlyingCause", eviction.cause}}));
  const std::int64_t count = bounded_count((*counts)["count"]) + 1;
  counts->at("count") = count;
}

bool are_checks_ready(const Value& workload) {
  const auto is_ready = [](const Value& check) { return check["state"].text() == spell(CheckState::Ready); };
  return std::ranges::all_of(workload["status"]["admissionChecks"].items(), is_ready);
}

}  // namespace

std::map<std::string, Labels> pod_sets_to_place(const Value& workload) {
  std::map<std::string, Labels> pod_sets;
  for (const Value& assignment : workload["status"]["admission"]["podSetAssignments"].items()) {
    if (assignment[delay_field].text() != "Pending") continue;
    const std::string name(assignment["name"].text());
    Labels& labels = pod_sets[name];
    for (const Value& check : workload["status"]["admissionChecks"].items()) {
      for (const Member& label : entry_named(check["podSetUpdates"], name)["nodeSelector"].members())
        labels.emplace(label.key, label.value.text());
    }
  }
  return pod_sets;
}

bool is_ready_to_place(const Value& workload) {
  return are_checks_ready(workload) && !pod_sets_to_place(workload).empty();
}

const Value* find_check(const Value& workload, CheckState state) {
  for (const Value& check : workload["status"]["admissionChecks"].items()) {
    if (check["state"].text() == spell(state)) return &check;
  }
  return nullptr;
}

bool awaits_requeue(const Value& workload) {
  return find_condition(workload, "Requeued")["status"].text() == "False";
}

std::optional<Instant> requeue_time(const Value& workload) {
  return Instant::parse(workload["status"]["requeueState"]["requeueAt"].text());
}

Instant waiting_since(const Value& workload) {
  return time_of(workload, "Requeued")
      .or_else([&] { return Instant::parse(workload["metadata"]["creationTimestamp"].text()); })
      .value_or(Instant());
}

std::int64_t bounded_count(const Value& count) {
  return std::clamp<std::int64_t>(count.integer().value_or(0), 0,
                                  std::numeric_limits<std::int32_t>::max() - 1);
}

StatusEditor::StatusEditor(const Value& workload, Instant now) : workload_(&workload), now_(now) {
  status() = workload["status"];
}

void StatusEditor::reserve(const Admission& admission) {
  status().at("admission") = write_admission(admission);
  status().erase("resourceRequests");
  forget_workers();
  set({"QuotaReserved", true, "QuotaReserved", "Quota reserved in ClusterQueue " + admission.queue});
  for (const std::string_view type : {"Evicted", "Preempted"}) {
    if (is_true(edited_, type))
      set({type, false, "QuotaReserved",
           fmt::format("Previously: {}", find_condition(edited_, type)["message"].text())});
  }
  events_.push_back(
      kube::Event::normal(*workload_, "QuotaReserved",
                          fmt::format("Quota reserved in ClusterQueue {}, after {} s in the queue",
                                      admission.queue, seconds_since(waiting_since(*workload_)))));
}

void StatusEditor::list_checks(std::span<const std::string> names) {
  if (names.empty()) {
    remove(status(), "admissionChecks");
    return;
  }
  Value& checks = status().at("admissionChecks");
  const auto is_unwanted = [&](const Value& check) {
    return !std::ranges::contains(names, check["name"].text());
  };
  if (std::erase_if(checks.mutable_items(), is_unwanted) > 0) can_be_applied_ = false;
  for (const std::string& name : names) {
    if (Value& check = entry_in(checks, "name", name); check["state"].is_null()) make_pending(check, "");
  }
}

void StatusEditor::delay_placement(std::span<const std::string> pod_sets) {
  for (const std::string& name : pod_sets)
    entry_in(status().at("admission").at("podSetAssignments"), "name", name).at(delay_field) = "Pending";
}

void StatusEditor::admit_if_checked() {
  if (!are_checks_ready(edited_) || !pod_sets_to_place(edited_).empty()) return;
  set({"Admitted", true, "Admitted", "It may run"});
  events_.push_back(
      kube::Event::normal(*workload_, "Admitted",
                          fmt::format("Admitted by ClusterQueue {}, {} s after its quota was reserved",
                                      status()["admission"]["clusterQueue"].text(),
                                      seconds_since(time_of(edited_, "QuotaReserved")))));
}

void StatusEditor::reset_checks() {
  if (status()["admissionChecks"].is_null()) return;
  Instant requeue_at = now_;
  for (Value& check : status().at("admissionChecks").mutable_items()) {
    const std::string state(check["state"].text());
    if (state == spell(CheckState::Pending)) continue;
    if (state == spell(CheckState::Retry)) {
      const Instant asked = Instant::parse(check["lastTransitionTime"].text()).value_or(now_);
      requeue_at = std::max(requeue_at, asked.plus_seconds(bounded_count(check["requeueAfterSeconds"])));
      const std::int64_t retries = bounded_count(check["retryCount"]) + 1;
      check.at("retryCount") = retries;
    }
    make_pending(check, "It was " + state + " for an earlier reservation");
  }
  if (requeue_at > std::max(now_, requeue_time(edited_).value_or(now_)))
    status().at("requeueState").at("requeueAt") = requeue_at.str();
}

void StatusEditor::show_readiness(bool is_ready) {
  const std::string_view before = reason_of(edited_, "PodsReady");
  const bool was_ready = is_true(edited_, "PodsReady");
  const bool has_started = is_admitted() && (was_ready || before == "WaitForRecovery");
  if (!has_started && !is_ready) {
    if (before != "WaitForStart")
      set({"PodsReady", false, "WaitForStart", "Not all of its pods are ready yet"});
  } else if (is_ready && !was_ready) {
    set({"PodsReady", true, has_started ? "Recovered" : "Started",
         "All of its pods are ready or have succeeded"});
  } else if (!is_ready && was_ready) {
    set({"PodsReady", false, "WaitForRecovery", "Some of its pods are no longer ready"});
  }
}

void StatusEditor::show_reclaimable(std::span<const std::int32_t> counts) {
  const bool can_fall = status()["admission"].is_null();
  Value shown = status()["reclaimablePods"];
  Value wanted;
  for (const auto& [pod_set, count] : std::views::zip((*workload_)["spec"]["podSets"].items(), counts)) {
    const std::string_view name = pod_set["name"].text();
    const std::int64_t least = can_fall ? 0 : bounded_count(entry_in(shown, "name", name)["count"]);
    const std::int64_t freed =
        std::max(least, std::min<std::int64_t>(count, bounded_count(pod_set["count"])));
    if (freed > 0) entry_in(wanted, "name", name).at("count") = freed;
  }
  if (std::ranges::equal(wanted.items(), status()["reclaimablePods"].items())) return;
  can_be_applied_ = false;
  status().at("reclaimablePods") = std::move(wanted);
}

void StatusEditor::show_need_for_pods(bool is_short) {
  if (is_short == is_true(edited_, replacement_condition)) return;
  can_be_applied_ = false;
  if (!is_short) {
    set({replacement_condition, false, "PodsReady", "It has all of its pods"});
  } else if (is_true(edited_, "Evicted")) {
    set({replacement_condition, true, reason_of(*workload_, "Evicted"),
         std::string(find_condition(*workload_, "Evicted")["message"].text())});
  } else {
    set({replacement_condition, true, "PodsFailed", "Some of its pods have failed or been deleted"});
  }
}

void StatusEditor::show_failed_hosts(std::span<const std::string> hosts) {
  Value listed;
  for (const std::string& host : hosts) entry_in(listed, "name", host);
  if (listed == status()["unhealthyNodes"]) return;
  remove(status(), "unhealthyNodes");
  if (!hosts.empty()) status().at("unhealthyNodes") = std::move(listed);
}

void StatusEditor::relocate(const Admission& admission) {
  for (const PodSetAssignment& pod_set : admission.pod_sets) {
    if (pod_set.domains.empty()) continue;
    Value& assignment = entry_in(status().at("admission").at("podSetAssignments"), "name", pod_set.name);
    assignment.at("topologyAssignment") = write_topology_assignment(pod_set);
    if (!assignment[delay_field].is_null()) assignment.at(delay_field) = "Ready";
  }
  show_failed_hosts({});
}

void StatusEditor::nominate(std::span<const std::string> workers) {
  status().at("nominatedClusterNames") = Value::Array(workers.begin(), workers.end());
}

void StatusEditor::give_to_worker(std::string_view worker) {
  forget_workers();
  status().at("clusterName") = worker;
  for (const std::string& name : pod_sets_to_place(*workload_) | std::views::keys)
    entry_in(status().at("admission").at("podSetAssignments"), "name", name).at(delay_field) = "Ready";
  events_.push_back(
      kube::Event::normal(*workload_, "MultiKueue", fmt::format("The worker `{}` has admitted it", worker)));
}

void StatusEditor::evict(const Eviction& eviction) {
  const bool names_cause = eviction.reason == EvictionReason::Deactivated && !eviction.cause.empty();
  const std::string reason =
      names_cause ? std::string(deactivated_due_to) + eviction.cause : std::string(spell(eviction.reason));
  set({"Evicted", true, reason, eviction.message});
  if (eviction.preemption) {
    set({"Preempted", true, spell(*eviction.preemption), eviction.message});
    events_.push_back(kube::Event::normal(*workload_, "Preempted", eviction.message));
  }
  if (!status()["admission"].is_null())
    events_.push_back(kube::Event::normal(*workload_, "EvictedDueTo" + reason, eviction.message));
  count_eviction(status().at("schedulingStats").at("evictions"), eviction);
  show_failed_hosts({});
  reset_checks();
}

void StatusEditor::back_off(std::int64_t seconds) {
  Value& state = status().at("requeueState");
  const std::int64_t count = bounded_count(state["count"]) + 1;
  state.at("count") = count;
  state.at("requeueAt") = now_.plus_seconds(seconds).str();
}

void StatusEditor::release() {
  const std::string_view reason = reason_of(*workload_, "Evicted");
  const std::string message(find_condition(*workload_, "Evicted")["message"].text());
  remove(status(), "admission");
  forget_workers();
  set({"QuotaReserved", false, spell(WaitReason::Pending), message});
  end_admission();
  const bool returns_at_once =
      reason == spell(EvictionReason::Preempted) || reason == spell(EvictionReason::NodeFailures);
  set({"Requeued", returns_at_once, reason, message});
}

void StatusEditor::cancel(WaitReason reason, std::string message) {
  remove(status(), "admission");
  forget_workers();
  reset_checks();
  keep_waiting(reason, std::move(message));
}

void StatusEditor::requeue() {
  set({"Requeued", true, requeue_reason(reason_of(*workload_, "Requeued")), "It is back in its queue"});
  if (status()["requeueState"].is_null()) return;
  remove(status().at("requeueState"), "requeueAt");
  if (status()["requeueState"].members().empty()) remove(status(), "requeueState");
}

void StatusEditor::ask_to_deactivate(Deactivation cause, std::string message) {
  if (cause == Deactivation::OutOfTime) {
    remove(status(), past_time_field);
    events_.push_back(kube::Event::warning(*workload_, std::string(spell(cause)), message));
  } else if (cause == Deactivation::CheckRejected) {
    events_.push_back(kube::Event::warning(*workload_, "AdmissionCheckRejected", message));
  }
  set({"DeactivationTarget", true, spell(cause), std::move(message)});
}

void StatusEditor::deactivate() {
  const Value& target = find_condition(*workload_, "DeactivationTarget");
  if (!is_true(*workload_, "Evicted")) {
    evict({.reason = EvictionReason::Deactivated,
           .message = target.is_null() ? "It is deactivated"
                                       : fmt::format("It is deactivated. {}", target["message"].text()),
           .cause = std::string(target["reason"].text())});
  }
  reset_checks();
  remove(status(), "requeueState");
  if (target.is_null()) return;
  can_be_applied_ = false;
  std::erase(status().at("conditions").mutable_items(), target);
}

void StatusEditor::keep_waiting(WaitReason reason, std::string message) {
  const bool was_gated = reason_of(*workload_, "QuotaReserved") == spell(WaitReason::Gated);
  if (reason == WaitReason::Pending) events_.push_back(kube::Event::warning(*workload_, "Pending", message));
  if (reason == WaitReason::Gated && !was_gated)
    events_.push_back(kube::Event::normal(*workload_, "AdmissionGated", message));
  set({"QuotaReserved", false, spell(reason), std::move(message)});
  end_admission();
}

void StatusEditor::show_requests(std::span<const PodSetSpec> pod_sets) {
  Value::Array requests;
  for (const PodSetSpec& pod_set : pod_sets) {
    Value resources;
    for (const auto& [resource, amount] : pod_set.requests)
      resources.at(resource) = Quantity::from_amount(amount.times(pod_set.count), resource).str();
    requests.push_back(Value::object({{"name", pod_set.name}, {"resources", std::move(resources)}}));
  }
  status().at("resourceRequests") = std::move(requests);
}

void StatusEditor::finish(FinishReason reason, std::string message) {
  set({"Finished", true, spell(reason), std::move(message)});
}

std::optional<Write> StatusEditor::write(std::string description) && {
  if (status() == (*workload_)["status"]) return std::nullopt;
  constexpr std::string_view gated = spell(WaitReason::Gated);
  if (reason_of(*workload_, "QuotaReserved") == gated && reason_of(edited_, "QuotaReserved") != gated)
    events_.insert(events_.begin(),
                   kube::Event::normal(*workload_, "AdmissionGateCleared", "It is no longer gated"));

  Value object = can_be_applied_ ? kube::new_patch(*workload_) : *workload_;
  object.at("apiVersion") = api::workloads.api_version();
  object.at("kind") = api::workloads.kind;
  object.at("status") = can_be_applied_ ? admission_part(std::move(status())) : std::move(status());
  return Write{can_be_applied_ ? Write::Verb::ApplyAdmission : Write::Verb::UpdateStatus, &api::workloads,
               std::move(object), std::move(description), std::move(events_)};
}

void StatusEditor::remove(Value& object, std::string_view key) {
  if (object.find(key) == nullptr) return;
  object.erase(key);
  can_be_applied_ = false;
}

void StatusEditor::make_pending(Value& check, std::string message) {
  check.at("state") = spell(CheckState::Pending);
  check.at("message") = std::move(message);
  check.at("lastTransitionTime") = now_.str();
  remove(check, "podSetUpdates");
}

void StatusEditor::forget_workers() {
  remove(status(), "clusterName");
  remove(status(), "nominatedClusterNames");
}

void StatusEditor::end_admission() {
  if (!is_admitted()) return;
  const Value total = bounded_count(status()[past_time_field]) + seconds_since(time_of(edited_, "Admitted"));
  status().at(past_time_field) = bounded_count(total);
  const bool is_checked = status()["admissionChecks"].items().empty();
  set({"Admitted", false, is_checked ? "NoReservation" : "NoReservationUnsatisfiedChecks",
       "It holds no quota"});
  if (!find_condition(edited_, "PodsReady").is_null()) show_readiness(false);
}

std::int64_t StatusEditor::seconds_since(std::optional<Instant> then) const {
  return std::max<std::int64_t>(now_.unix_seconds - then.value_or(now_).unix_seconds, 0);
}

}  // namespace kueuec::controller
