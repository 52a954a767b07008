#include "runtime/controller/workload_status.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "compiler/base/quantity.h"
#include "compiler/base/text.h"
#include "compiler/jobs/workload_object.h"

namespace kueuec::controller {
namespace {

/// Well under the schema's limit, which would refuse the whole status.
constexpr std::size_t max_message_bytes = 4096;

std::string shortened(std::string_view message) {
  if (message.size() <= max_message_bytes) return std::string(message);
  const std::string_view head = message.substr(0, max_message_bytes);
  return fmt::format("{} ...", head.substr(0, find_invalid_utf8(head)));
}

/// The item of a list whose `key` is `name`, added if there is none.
Value& entry_in(Value& list, std::string_view key, std::string_view name) {
  Value::Array& items = list.mutable_items();
  const auto found = std::ranges::find(items, name, [&](const Value& item) { return item[key].text(); });
  if (found != items.end()) return *found;
  return items.emplace_back(Value::object({{std::string(key), name}}));
}

std::int64_t bounded_count(const Value& count) {
  return std::clamp<std::int64_t>(count.integer().value_or(0), 0,
                                  std::numeric_limits<std::int32_t>::max() - 1);
}

void make_pending(Value& check, std::string_view message, Instant now) {
  check.at("state") = spell(CheckState::Pending);
  check.at("message") = message;
  check.at("lastTransitionTime") = now.str();
  check.erase("podSetUpdates");
  check.erase("requeueAfterSeconds");
}

std::string_view requeue_reason(std::string_view eviction) {
  if (eviction.starts_with(spell(EvictionReason::Deactivated))) return "Reactivated";
  if (eviction == spell(EvictionReason::QueueStopped)) return "ClusterQueueRestarted";
  if (eviction == spell(EvictionReason::LocalQueueStopped)) return "LocalQueueRestarted";
  return "BackoffFinished";
}

}  // namespace

bool is_true(const Value& object, std::string_view condition) {
  return find_condition(object, condition)["status"].text() == "True";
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

std::string first_complaint(const Diagnostics& diagnostics) {
  const auto error = std::ranges::find(diagnostics.all(), Level::Error, &Diagnostic::level);
  return error == diagnostics.all().end() ? "" : error->message;
}

void StatusEditor::reserve(const Admission& admission) {
  status().at("admission") = write_admission(admission);
  status().erase("resourceRequests");
  set_condition("QuotaReserved", true, "QuotaReserved", "Quota reserved in ClusterQueue " + admission.queue);
  for (const std::string_view type : {"Evicted", "Preempted"}) {
    if (!is_true(workload_, type)) continue;
    set_condition(type, false, "QuotaReserved",
                  fmt::format("Previously: {}", find_condition(workload_, type)["message"].text()));
  }
}

void StatusEditor::require_checks(std::span<const std::string> names) {
  Value listed = status()["admissionChecks"];
  Value::Array checks;
  for (const std::string& name : names) {
    Value& check = checks.emplace_back(entry_in(listed, "name", name));
    if (check["state"].is_null()) make_pending(check, "", now_);
  }
  const auto is_ready = [](const Value& check) { return check["state"].text() == spell(CheckState::Ready); };
  if (std::ranges::all_of(checks, is_ready)) set_condition("Admitted", true, "Admitted", "It may run");
  if (checks.empty()) {
    status().erase("admissionChecks");
  } else {
    status().at("admissionChecks") = std::move(checks);
  }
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
    make_pending(check, "It was " + state + " for an earlier reservation", now_);
  }
  if (requeue_at > now_) status().at("requeueState").at("requeueAt") = requeue_at.str();
}

void StatusEditor::evict(const Eviction& eviction) {
  set_condition("Evicted", true, spell(eviction.reason), eviction.message);
  if (eviction.preemption) set_condition("Preempted", true, spell(*eviction.preemption), eviction.message);
  count_eviction(spell(eviction.reason));
  reset_checks();
}

void StatusEditor::release() {
  const Value evicted = find_condition(workload_, "Evicted");
  const std::string_view reason = evicted["reason"].text();
  const std::string_view message = evicted["message"].text();
  status().erase("admission");
  keep_waiting(/*is_inadmissible=*/false, message);
  set_condition("Requeued", reason == spell(EvictionReason::Preempted), reason, message);
}

void StatusEditor::requeue() {
  const std::string_view reason = requeue_reason(find_condition(workload_, "Requeued")["reason"].text());
  set_condition("Requeued", true, reason, "It is back in its queue");
  if (!status()["requeueState"].is_null()) status().at("requeueState").erase("requeueAt");
}

void StatusEditor::keep_waiting(bool is_inadmissible, std::string_view message) {
  set_condition("QuotaReserved", false, is_inadmissible ? "Inadmissible" : "Pending", message);
  if (is_true(workload_, "Admitted")) set_condition("Admitted", false, "NoReservation", "It holds no quota");
}

void StatusEditor::show_requests(std::span<const PodSetSpec> pod_sets) {
  Value::Array requests;
  for (const PodSetSpec& pod_set : pod_sets) {
    Value resources = Value::object();
    for (const auto& [resource, amount] : pod_set.requests) {
      resources.at(resource) = Quantity::from_amount(amount.times(pod_set.count), resource).str();
    }
    requests.push_back(Value::object({{"name", pod_set.name}, {"resources", std::move(resources)}}));
  }
  status().at("resourceRequests") = std::move(requests);
}

void StatusEditor::finish(FinishReason reason, std::string_view message) {
  set_condition("Finished", true, spell(reason), message);
}

void StatusEditor::set_condition(std::string_view type, bool holds, std::string_view reason,
                                 std::string_view message) {
  const std::int64_t generation = workload_["metadata"]["generation"].integer().value_or(0);
  const std::string_view truth = holds ? "True" : "False";
  Value& condition = entry_in(status().at("conditions"), "type", type);
  if (condition["status"].text() != truth) condition.at("lastTransitionTime") = now_.str();
  condition.at("status") = truth;
  condition.at("reason") = reason;
  condition.at("message") = shortened(message);
  condition.at("observedGeneration") = generation;
}

void StatusEditor::count_eviction(std::string_view reason) {
  Value& tally = entry_in(status().at("schedulingStats").at("evictions"), "reason", reason);
  const std::int64_t count = bounded_count(tally["count"]) + 1;
  tally.at("count") = count;
  if (tally["underlyingCause"].is_null()) tally.at("underlyingCause") = "";
}

}  // namespace kueuec::controller
