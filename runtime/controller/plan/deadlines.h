#pragma once

// When a Workload's time is up.

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/controller/config/settings.h"

namespace kueuec::controller {

/// For one that is admitted: when it will have run for as long as it may, over all of its admissions.
std::optional<Instant> execution_deadline(const Value& workload);

struct ReadinessDeadline {
  Instant at;
  /// `WaitForStart` or `WaitForRecovery`.
  std::string_view cause;
};

/// For one that is admitted: by when its pods must be ready, unless they are.
std::optional<ReadinessDeadline> readiness_deadline(const Value& workload, const ReadinessRules& rules);

/// How many seconds it must stay out of its queue if it times out now. Nothing if it has had all of its
/// tries.
std::optional<std::int64_t> next_backoff(const Value& workload, const ReadinessRules& rules);

/// `base`, doubled that many times, and at most `max`.
std::int64_t doubled(std::int64_t base, std::int64_t times, std::int64_t max);

/// When a finished Workload is to be deleted.
std::optional<Instant> finished_expiry(const Value& workload, const Settings& settings);
/// When the job of a Workload that the controller deactivated is to be deleted.
std::optional<Instant> deactivated_expiry(const Value& workload, const Settings& settings);

}  // namespace kueuec::controller
