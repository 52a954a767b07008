#pragma once

#include <expected>
#include <string>

namespace kueuec::controller {

/// Each is a List in JSON, as `kubectl get -o json` prints one.
struct ClusterDump {
  /// Kueue's objects and its Configuration, the namespaces and the nodes.
  std::string policy;
  std::string workloads;
};

/// Only reads. The policy is left empty unless it is `with_policy`.
std::expected<ClusterDump, std::string> dump_cluster(const std::string& kubeconfig, bool with_policy);

}  // namespace kueuec::controller
