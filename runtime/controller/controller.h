#pragma once

#include <expected>
#include <string>

namespace kueuec {

struct ControllerOptions {
  /// Empty to look in the usual places.
  std::string kubeconfig;
  /// A compiled file. Empty to take the policy from the cluster's Kueue objects.
  std::string table;
};

/// Admits a cluster's jobs until SIGINT or SIGTERM. It fails only at the start: later trouble is logged to
/// standard error, and waited out.
std::expected<void, std::string> run_controller(const ControllerOptions& options);

}  // namespace kueuec
