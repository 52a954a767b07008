#pragma once

// What all Kubernetes objects have in common.

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "compiler/base/value.h"

namespace kueuec::kube {

/// A kind of object, and where the API serves it.
struct Resource {
  /// Empty for the core group.
  std::string_view group;
  std::string_view version;
  std::string_view plural;
  std::string_view kind;
  /// Replies hold nothing but each object's metadata.
  bool is_metadata_only = false;

  constexpr Resource metadata_only() const { return {group, version, plural, kind, true}; }
  std::string api_version() const;
  /// `jobs.batch`
  std::string str() const;
};

/// One version of an object, or null.
using Object = std::shared_ptr<const Value>;

/// The objects of one kind, as they were last seen.
class Lister {
 public:
  Lister() = default;
  Lister(const Lister&) = delete;
  Lister& operator=(const Lister&) = delete;
  virtual ~Lister() = default;

  virtual const Resource& resource() const = 0;
  virtual Object find(std::string_view key) const = 0;
};

inline std::string_view name_of(const Value& object) { return object["metadata"]["name"].text(); }
inline std::string_view namespace_of(const Value& object) { return object["metadata"]["namespace"].text(); }
inline std::string_view uid_of(const Value& object) { return object["metadata"]["uid"].text(); }
inline std::string_view version_of(const Value& object) {
  return object["metadata"]["resourceVersion"].text();
}
inline bool is_being_deleted(const Value& object) {
  return !object["metadata"]["deletionTimestamp"].is_null();
}
inline std::string_view label_of(const Value& object, std::string_view key) {
  return object["metadata"]["labels"][key].text();
}
inline std::string_view annotation_of(const Value& object, std::string_view key) {
  return object["metadata"]["annotations"][key].text();
}

bool has_finalizer(const Value& object, std::string_view finalizer);
bool has_owner(const Value& object);
/// Such a reference to `owner`.
Value controller_reference(const Value& owner);

/// An object that has only its type and its name.
Value new_object(const Resource& resource, std::string_view namespace_name, std::string_view name);
/// A merge patch that changes nothing yet, and applies only to this version of the object.
Value new_patch(const Value& object);

/// `name` or `namespace/name`, which is unique within a kind.
std::string key_of(std::string_view namespace_name, std::string_view name);
std::string key_of(const Value& object);

std::string_view namespace_in(std::string_view key);
std::string_view name_in(std::string_view key);

/// With microseconds, as Leases and Events have their times.
std::string precise_time(std::chrono::system_clock::time_point time);

/// Whether one resource version is later than another of the same kind of object.
bool is_later(std::string_view version, std::string_view than);

}  // namespace kueuec::kube
