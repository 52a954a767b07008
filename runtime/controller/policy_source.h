#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "compiler/policy/policy.h"
#include "runtime/controller/watches.h"

namespace kueuec::controller {

/// The policy that should be in force: the cluster's objects, or a compiled policy and whatever it leaves to
/// the cluster.
class PolicySource {
 public:
  using NamespaceLabels = std::map<std::string, Labels, std::less<>>;

  PolicySource(Watches& watches, std::optional<Policy> authority);
  PolicySource(const PolicySource&) = delete;
  PolicySource& operator=(const PolicySource&) = delete;
  ~PolicySource() = default;

  /// The valid, normalized policy, if it may have changed since the last call.
  std::optional<Policy> take_policy();
  /// The namespaces that have changed since the last call. They are no part of the table.
  NamespaceLabels take_namespaces() { return std::exchange(changed_namespaces_, {}); }

 private:
  struct LiveObject {
    /// What was last read of it, valid or not.
    Value meaning;
    /// Its last valid version, as a policy of one object.
    std::optional<Policy> last_good;
  };

  void on_object(kube::Change change, const Value& object);
  void on_namespace(kube::Change change, const Value& object);

  std::optional<Policy> authority_;
  /// By kind and key.
  std::map<std::string, LiveObject, std::less<>> live_;
  bool has_changed_ = true;
  NamespaceLabels changed_namespaces_;
};

}  // namespace kueuec::controller
