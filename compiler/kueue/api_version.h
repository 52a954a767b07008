#pragma once

#include <cstdint>
#include <optional>

#include "compiler/base/field.h"
#include "compiler/policy/version_range.h"

namespace kueuec {

enum class ApiVersion : std::uint8_t { V1beta1, V1beta2 };

/// The version in an object's `apiVersion`, which must be in `group`. Reports one that no Kueue serves.
std::optional<ApiVersion> read_api_version(const Field& object, std::string_view group, VersionRange& range);

/// A field that one version has and the other does not.
struct VersionedField {
  std::string_view key;
  ApiVersion only_in;
  /// What to tell someone who writes it in the other version.
  std::string_view advice;
};

/// `Field::allow_only`, for an object whose fields depend on the version.
void allow_only(const Field& field, ApiVersion version, std::initializer_list<std::string_view> common,
                std::initializer_list<VersionedField> versioned);

}  // namespace kueuec
