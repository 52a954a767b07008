#pragma once

// The conditions in the status of any kind of object.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/time.h"
#include "compiler/base/value.h"

namespace kueuec::controller {

struct StatusCondition {
  std::string_view type;
  bool holds = false;
  std::string_view reason;
  std::string message;
};

bool is_true(const Value& object, std::string_view condition);
std::string_view reason_of(const Value& object, std::string_view condition);
/// When the condition last became true or false.
std::optional<Instant> time_of(const Value& object, std::string_view condition);

/// Sets a condition in `status`, which is to become that of `object`.
void set_condition(Value& status, const Value& object, const StatusCondition& condition, Instant now);

/// The item of a list whose `key` is `name`, added if there is none.
Value& entry_in(Value& list, std::string_view key, std::string_view name);

/// The item of a list that has that `name`, or null.
const Value& entry_named(const Value& list, std::string_view name);

/// The message of the first error, for an object that has no file to point into.
std::string first_complaint(const Diagnostics& diagnostics);

}  // namespace kueuec::controller
