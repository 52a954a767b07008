#pragma once

// The status of a Workload, in Kueue's conditions and reasons.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/base/workload.h"

namespace kueuec::controller {

enum class EvictionReason : std::uint8_t {
  Preempted,
  CheckAskedForRetry,
  QueueStopped,
  LocalQueueStopped,
  Deactivated,
  CheckRejected,
};
constexpr auto spellings(EvictionReason) {
  return spelled_as("Preempted", "AdmissionCheck", "ClusterQueueStopped", "LocalQueueStopped", "Deactivated",
                    "DeactivatedDueToAdmissionCheck");
}

struct Eviction {
  EvictionReason reason = EvictionReason::Preempted;
  std::string message;
  std::optional<PreemptionReason> preemption;
};

enum class FinishReason : std::uint8_t { Succeeded, Failed, OwnerNotFound, FailedToStart };
constexpr auto spellings(FinishReason) {
  return spelled_as("Succeeded", "Failed", "OwnerNotFound", "FailedToStart");
}

enum class CheckState : std::uint8_t { Pending, Ready, Retry, Rejected };
constexpr auto spellings(CheckState) { return spelled_as("Pending", "Ready", "Retry", "Rejected"); }

/// Whether any kind of object has that condition, with the status `True`.
bool is_true(const Value& object, std::string_view condition);

/// The first entry of `status.admissionChecks` that is in that state, or null.
const Value* find_check(const Value& workload, CheckState state);

/// Whether an eviction still keeps it out of its queue.
bool awaits_requeue(const Value& workload);

/// The message of the first error, for an object that has no file to point into.
std::string first_complaint(const Diagnostics& diagnostics);

/// Takes a copy of a Workload from one state to the next.
class StatusEditor {
 public:
  StatusEditor(Value workload, Instant now) : workload_(std::move(workload)), now_(now) {}

  void reserve(const Admission& admission);
  /// Lists exactly these checks, new ones as Pending, and admits it if all are Ready.
  void require_checks(std::span<const std::string> names);
  /// Makes every check Pending, and notes how long those that asked for a retry want it to wait.
  void reset_checks();
  void evict(const Eviction& eviction);
  /// Gives up the quota of one that was evicted.
  void release();
  /// Ends the wait that followed an eviction.
  void requeue();
  /// Says why it has no quota. It is inadmissible if it is not even in line.
  void keep_waiting(bool is_inadmissible, std::string_view message);
  void show_requests(std::span<const PodSetSpec> pod_sets);
  void finish(FinishReason reason, std::string_view message);

  const Value& workload() const { return workload_; }

 private:
  Value& status() { return workload_.at("status"); }
  void set_condition(std::string_view type, bool holds, std::string_view reason, std::string_view message);
  void count_eviction(std::string_view reason);

  Value workload_;
  Instant now_;
};

}  // namespace kueuec::controller
