#pragma once

#include <memory>
#include <string>

#include "compiler/policy/policy.h"
#include "runtime/controller/status/view.h"
#include "runtime/kube/clock.h"

namespace kueuec::controller {

/// What runs the engine on the cluster's Workloads. Nothing is called before its watches are filled, and
/// `set_policy` comes first.
class ReplicaRole {
 public:
  ReplicaRole() = default;
  ReplicaRole(const ReplicaRole&) = delete;
  ReplicaRole& operator=(const ReplicaRole&) = delete;
  virtual ~ReplicaRole() = default;

  virtual void set_policy(const PolicyInForce& policy) = 0;
  virtual void set_namespace(const std::string& name, Labels labels) = 0;
  /// Returns how long it will have nothing to do, unless the cluster changes.
  virtual kube::Clock::duration advance() = 0;
  virtual View view() = 0;
};

}  // namespace kueuec::controller
