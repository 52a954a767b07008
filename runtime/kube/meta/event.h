#pragma once

#include <string>

#include "compiler/base/value.h"

namespace kueuec::kube {

/// What `kubectl describe` shows under an object.
struct Event {
  /// `object` must have its `apiVersion` and its `kind`.
  static Event normal(const Value& object, std::string reason, std::string message);
  static Event warning(const Value& object, std::string reason, std::string message);

  std::string api_version;
  std::string kind;
  std::string key;
  std::string uid;
  std::string reason;
  std::string message;
  bool is_warning = false;
};

}  // namespace kueuec::kube
