#include "runtime/kube/meta/object.h"

#include <algorithm>
#include <utility>

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace kueuec::kube {

std::string Resource::api_version() const {
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

std::string Resource::str() const {
  return group.empty() ? std::string(plural) : fmt::format("{}.{}", plural, group);
}

bool has_finalizer(const Value& object, std::string_view finalizer) {
  return std::ranges::contains(object["metadata"]["finalizers"].items(), finalizer, &Value::text);
}

Value controller_reference(const Value& owner) {
  return Value::object({{"apiVersion", owner["apiVersion"]},
                        {"kind", owner["kind"]},
                        {"name", name_of(owner)},
                        {"uid", uid_of(owner)},
                        {"controller", true},
                        {"blockOwnerDeletion", true}});
}

bool has_owner(const Value& object) { return !object["metadata"]["ownerReferences"].items().empty(); }

Value new_object(const Resource& resource, std::string_view namespace_name, std::string_view name) {
  Value object = Value::object({{"apiVersion", resource.api_version()}, {"kind", resource.kind}});
  object.at("metadata").at("name") = name;
  if (!namespace_name.empty()) object.at("metadata").at("namespace") = namespace_name;
  return object;
}

Value new_patch(const Value& object) {
  const Value& metadata = object["metadata"];
  return Value::object({{"metadata", Value::object({{"name", metadata["name"]},
                                                    {"namespace", metadata["namespace"]},
                                                    {"resourceVersion", metadata["resourceVersion"]}})}});
}

std::string key_of(std::string_view namespace_name, std::string_view name) {
  return namespace_name.empty() ? std::string(name) : fmt::format("{}/{}", namespace_name, name);
}

std::string key_of(const Value& object) { return key_of(namespace_of(object), name_of(object)); }

std::string_view namespace_in(std::string_view key) {
  return key.contains('/') ? key.substr(0, key.find('/')) : "";
}

std::string_view name_in(std::string_view key) { return key.substr(key.find('/') + 1); }

std::string precise_time(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%T}Z", std::chrono::floor<std::chrono::microseconds>(time));
}

bool is_later(std::string_view version, std::string_view than) {
  // For built-in and custom resources, versions are decimal numbers of any length.
  return std::pair(version.size(), version) > std::pair(than.size(), than);
}

}  // namespace kueuec::kube
