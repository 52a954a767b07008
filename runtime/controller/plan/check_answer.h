#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/controller/api/workload_status.h"
#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// What the controller of an admission check says about one Workload.
struct CheckAnswer {
  CheckState state = CheckState::Pending;
  std::string message;
  Value pod_set_updates;
  /// In seconds.
  std::optional<std::int64_t> retry_after;
};

/// Nothing if the Workload says so already. It must list the check.
std::optional<Write> answer_check(const ObservedState& observed, std::string_view name,
                                  const CheckAnswer& answer);

}  // namespace kueuec::controller
