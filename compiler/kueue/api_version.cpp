#include "compiler/kueue/api_version.h"

#include <fmt/format.h>

#include "compiler/base/text.h"

namespace kueuec {

std::optional<ApiVersion> read_api_version(const Field& object, std::string_view group, VersionRange& range) {
  const Field field = object.required("apiVersion");
  if (!field) return std::nullopt;
  const std::string text = field.string();
  if (text == fmt::format("{}/v1beta1", group)) {
    range.end_at({KueueVersion::V019, {ticked(text), field.span()}});
    return ApiVersion::V1beta1;
  }
  if (text == fmt::format("{}/v1beta2", group)) {
    range.start_at({KueueVersion::V015, {ticked(text), field.span()}});
    return ApiVersion::V1beta2;
  }
  field.diagnostics()
      .error(Code::UnknownVersion, field.span(),
             fmt::format("no Kueue since 0.14 has `{}` in `{}`", object.name(), text))
      .with_help(fmt::format("use `{}/v1beta2`", group));
  return std::nullopt;
}

void allow_only(const Field& field, ApiVersion version, std::initializer_list<std::string_view> common,
                std::initializer_list<VersionedField> versioned) {
  std::vector<std::string_view> keys(common);
  std::vector<Field::Retired> retired;
  for (const VersionedField& other : versioned) {
    if (other.only_in == version) {
      keys.push_back(other.key);
    } else {
      retired.push_back({other.key, other.advice});
    }
  }
  field.allow_only(keys, retired);
}

}  // namespace kueuec
