#pragma once

// What the admission checks that we answer have in common.

#include <expected>
#include <optional>
#include <string>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/write.h"
#include "runtime/kube/meta/object.h"

namespace kueuec::controller {

/// The `spec` of an object of the kind that `live` holds. As with the rest of a policy, a table's own wins.
std::expected<Value, std::string> settings_named(std::string_view name, const kube::Lister& live,
                                                 const Policy& policy);
/// The same for the one that a check's `parameters` name. The error says why the check cannot work.
std::expected<Value, std::string> settings_of(const AdmissionCheck& check, const kube::Lister& live,
                                              const Policy& policy);

/// Gives an object its `Active` condition, unless it has it so.
std::optional<Write> show_activity(const kube::Resource& kind, const Value& object, bool is_active,
                                   std::string_view reason, std::string message, Instant now);

}  // namespace kueuec::controller
