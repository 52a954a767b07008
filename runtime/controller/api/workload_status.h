#pragma once

// The status of a Workload, in Kueue's conditions and reasons.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/workload.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/write.h"

namespace kueuec::controller {

enum class EvictionReason : std::uint8_t {
  Preempted,
  CheckAskedForRetry,
  QueueStopped,
  LocalQueueStopped,
  NotReady,
  Deactivated,
  NodeFailures,
};
constexpr auto spellings(EvictionReason) {
  return spelled_as("Preempted", "AdmissionCheck", "ClusterQueueStopped", "LocalQueueStopped",
                    "PodsReadyTimeout", "Deactivated", "NodeFailures");
}

struct Eviction {
  EvictionReason reason = EvictionReason::Preempted;
  std::string message;
  std::optional<PreemptionReason> preemption;
  /// Kueue's finer reason for a timeout or a deactivation.
  std::string cause;
};

/// Why the controller itself deactivates a Workload.
enum class Deactivation : std::uint8_t { CheckRejected, TooManyRequeues, OutOfTime };
constexpr auto spellings(Deactivation) {
  return spelled_as("AdmissionCheck", "RequeuingLimitExceeded", "MaximumExecutionTimeExceeded");
}
/// Followed by one of those, it is the reason of the eviction.
inline constexpr std::string_view deactivated_due_to = "DeactivatedDueTo";

enum class WaitReason : std::uint8_t { Pending, Inadmissible, Gated, OthersNotReady, OnHold };
constexpr auto spellings(WaitReason) {
  return spelled_as("Pending", "Inadmissible", "AdmissionGated", "Waiting", "OnHold");
}

enum class FinishReason : std::uint8_t {
  Succeeded,
  Failed,
  OwnerNotFound,
  FailedToStart,
  OutOfSync,
  Replaced
};
constexpr auto spellings(FinishReason) {
  return spelled_as("Succeeded", "Failed", "OwnerNotFound", "FailedToStart", "OutOfSync",
                    "WorkloadSliceReplaced");
}

enum class CheckState : std::uint8_t { Pending, Ready, Retry, Rejected };
constexpr auto spellings(CheckState) { return spelled_as("Pending", "Ready", "Retry", "Rejected"); }

inline constexpr std::string_view replacement_condition = "WaitingForReplacementPods";

/// The first entry of `status.admissionChecks` that is in that state, or null.
const Value* find_check(const Value& workload, CheckState state);
/// The pod sets whose placement is delayed, each with the node labels that its checks have asked for.
std::map<std::string, Labels> pod_sets_to_place(const Value& workload);
/// It has such pod sets, and all of its checks are ready.
bool is_ready_to_place(const Value& workload);

/// Whether an eviction still keeps it out of its queue.
bool awaits_requeue(const Value& workload);
std::optional<Instant> requeue_time(const Value& workload);
/// When it was created, or last put back in its queue.
Instant waiting_since(const Value& workload);

/// A count in a status, within what can be added to without overflow.
std::int64_t bounded_count(const Value& count);

/// Takes the status of a Workload from one state to the next, and notes the events that go with that.
class StatusEditor {
 public:
  /// The Workload must outlast the editor.
  StatusEditor(const Value& workload, Instant now);

  void reserve(const Admission& admission);
  /// Lists exactly these checks, new ones as Pending.
  void list_checks(std::span<const std::string> names);
  /// Those pod sets are placed once the checks have brought their nodes, and it is not admitted before.
  void delay_placement(std::span<const std::string> pod_sets);
  void admit_if_checked();
  /// Makes every check Pending, and notes how long those that asked for a retry want it to wait.
  void reset_checks();
  void show_readiness(bool is_ready);
  /// One for each pod set.
  void show_reclaimable(std::span<const std::int32_t> counts);
  /// Whether a group must be given new pods.
  void show_need_for_pods(bool is_short);
  void show_failed_hosts(std::span<const std::string> hosts);
  /// The same quota, on other hosts.
  void relocate(const Admission& admission);
  /// Lists the MultiKueue workers on which it waits.
  void nominate(std::span<const std::string> workers);
  /// That one runs it, and so places its pods too.
  void give_to_worker(std::string_view worker);

  void evict(const Eviction& eviction);
  /// Counts one more time-out, after which it stays out of its queue for that long.
  void back_off(std::int64_t seconds);
  /// Gives up the quota of one that was evicted.
  void release();
  /// Gives up quota that is not in use.
  void cancel(WaitReason reason, std::string message);
  /// Ends the wait that followed an eviction.
  void requeue();

  /// The first of three writes: this, then `spec.active`, and then `deactivate`.
  void ask_to_deactivate(Deactivation cause, std::string message);
  void deactivate();

  /// Says why it has no quota.
  void keep_waiting(WaitReason reason, std::string message);
  void show_requests(std::span<const PodSetSpec> pod_sets);
  void finish(FinishReason reason, std::string message);

  bool is_admitted() const { return is_true(edited_, "Admitted"); }
  /// Nothing if the status is as it was.
  std::optional<Write> write(std::string description) &&;

 private:
  Value& status() { return edited_.at("status"); }
  void set(const StatusCondition& condition) { set_condition(status(), *workload_, condition, now_); }
  void remove(Value& object, std::string_view key);
  void make_pending(Value& check, std::string message);
  void forget_workers();
  void end_admission();
  std::int64_t seconds_since(std::optional<Instant> then) const;

  const Value* workload_;
  Instant now_;
  /// An object with nothing but a status.
  Value edited_;
  std::vector<kube::Event> events_;
  /// Applying cannot remove what another manager has set, and must not claim what is another's to change.
  bool can_be_applied_ = true;
};

}  // namespace kueuec::controller
