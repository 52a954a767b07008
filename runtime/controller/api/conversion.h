#pragma once

// Kueue's objects, from v1beta1 to v1beta2 and back.

#include <expected>
#include <string>
#include <string_view>

#include "compiler/base/value.h"

namespace kueuec::controller {

/// Gives the fields that only v1beta1 has their v1beta2 form, whatever version the object says that it is.
void rename_fields_to_v1beta2(Value& object);

/// The object as `api_version`. The error says which version is unknown.
std::expected<Value, std::string> convert(Value object, std::string_view api_version);

}  // namespace kueuec::controller
