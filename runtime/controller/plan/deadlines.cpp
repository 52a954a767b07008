#include "runtime/controller/plan/deadlines.h"

#include <algorithm>

#include "runtime/controller/api/workload_status.h"

namespace kueuec::controller {
namespace {

std::optional<Instant> after_condition(const Value& workload, std::string_view condition,
                                       std::optional<std::int64_t> seconds) {
  const std::optional<Instant> start = time_of(workload, condition);
  return start && seconds ? std::optional(start->plus_seconds(*seconds)) : std::nullopt;
}

}  // namespace

std::optional<Instant> execution_deadline(const Value& workload) {
  const Value& limit = workload["spec"]["maximumExecutionTimeSeconds"];
  if (limit.is_null()) return std::nullopt;
  return after_condition(
      workload, "Admitted",
      bounded_count(limit) - bounded_count(workload["status"]["accumulatedPastExecutionTimeSeconds"]));
}

std::optional<ReadinessDeadline> readiness_deadline(const Value& workload, const ReadinessRules& rules) {
  if (is_true(workload, "PodsReady")) return std::nullopt;
  const bool is_recovering = reason_of(workload, "PodsReady") == "WaitForRecovery";
  const std::optional<Instant> at = is_recovering
                                        ? after_condition(workload, "PodsReady", rules.recovery_timeout)
                                        : after_condition(workload, "Admitted", rules.timeout);
  if (!at) return std::nullopt;
  return ReadinessDeadline{*at, is_recovering ? "WaitForRecovery" : "WaitForStart"};
}

std::optional<std::int64_t> next_backoff(const Value& workload, const ReadinessRules& rules) {
  const std::int64_t earlier = bounded_count(workload["status"]["requeueState"]["count"]);
  if (rules.max_requeues && earlier >= *rules.max_requeues) return std::nullopt;
  return doubled(rules.backoff_base, earlier, rules.backoff_max);
}

std::int64_t doubled(std::int64_t base, std::int64_t times, std::int64_t max) {
  return std::min(base * (std::int64_t{1} << std::min<std::int64_t>(times, 31)), max);
}

std::optional<Instant> finished_expiry(const Value& workload, const Settings& settings) {
  return after_condition(workload, "Finished", settings.finished_retention);
}

std::optional<Instant> deactivated_expiry(const Value& workload, const Settings& settings) {
  if (!reason_of(workload, "Evicted").starts_with(deactivated_due_to)) return std::nullopt;
  return after_condition(workload, "Evicted", settings.deactivated_retention);
}

}  // namespace kueuec::controller
