#include "runtime/kube/object.h"

#include <utility>

#include <fmt/format.h>

namespace kueuec::kube {

std::string Resource::api_version() const {
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

std::string Resource::str() const {
  return group.empty() ? std::string(plural) : fmt::format("{}.{}", plural, group);
}

std::string key_of(std::string_view namespace_name, std::string_view name) {
  return namespace_name.empty() ? std::string(name) : fmt::format("{}/{}", namespace_name, name);
}

std::string key_of(const Value& object) { return key_of(namespace_of(object), name_of(object)); }

bool is_later(std::string_view version, std::string_view than) {
  // For built-in and custom resources, versions are decimal numbers of any length.
  return std::pair(version.size(), version) > std::pair(than.size(), than);
}

}  // namespace kueuec::kube
