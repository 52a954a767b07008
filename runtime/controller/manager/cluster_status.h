#pragma once

#include <expected>
#include <string>

#include "compiler/base/value.h"

namespace kueuec::controller {

/// As for `kueuec run`.
struct ClusterStatusOptions {
  std::string kubeconfig;
  std::string table_config_map;
  /// Empty for the one that is installed in the namespace.
  std::string configuration;
  std::string namespace_name;
};

/// Reads a cluster once, whoever admits its jobs, and gives its `cluster_status`.
std::expected<Value, std::string> read_cluster_status(const ClusterStatusOptions& options);

}  // namespace kueuec::controller
