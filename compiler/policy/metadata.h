#pragma once

#include <string>

#include "compiler/base/field.h"
#include "compiler/base/labels.h"
#include "compiler/base/source.h"

namespace kueuec {

struct Metadata {
  std::string name;
  /// Empty for a kind that has no namespace.
  std::string namespace_name;
  Labels labels;
  Labels annotations;
  /// Where the name is written.
  Span span;
  /// Defined elsewhere and given only for reference, so it is not emitted.
  bool is_context = false;

  /// `name` or `namespace/name`, which is unique within a kind.
  std::string key() const { return namespace_name.empty() ? name : namespace_name + '/' + name; }
};

inline constexpr std::string_view kueue_api_version = "kueue.x-k8s.io/v1beta2";

enum class Scope : std::uint8_t { Cluster, Namespace };

/// The `metadata` of an object. Without a namespace, an object that needs one is in `default`.
Metadata read_metadata(const Field& object, Scope scope);

/// An object with its `apiVersion`, `kind` and `metadata`, followed by the members of `body` that are not
/// null.
Value write_object(std::string_view api_version, std::string_view kind, const Metadata& meta,
                   Value::Object body = {});

/// The entry of that type in an object's `status.conditions`, or null.
const Value& find_condition(const Value& object, std::string_view type);

}  // namespace kueuec
