#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tests/kube/control_plane.h"

namespace kueuec::testing {

/// The CRDs to test under: ours, or with `$KUEUEC_CORPUS`, Kueue's.
std::filesystem::path crds_under_test();

/// A Configuration with these lines after its first two.
std::string configuration_file(std::string_view body);
/// Lines that enable every kind that is built in, followed by the JobKind of a `Render`.
std::string every_kind();

/// What `kueuec install` prints for these arguments.
std::vector<Value> printed_installation(std::vector<std::string> arguments);

/// What `kueuec install` prints, applied to a cluster, and the identity that its pods would have. No pod
/// runs: a test starts the controller itself, with exactly those permissions.
class Installation {
 public:
  /// With `WhileRunning`, a `Lab` registers them for as long as its controller runs.
  enum class Webhooks : std::uint8_t { Without, With, WhileRunning };

  Installation(const ControlPlane& cluster, std::string namespace_name, Webhooks webhooks,
               std::vector<std::string> arguments = {}, std::string_view configuration = "");

  const std::string& kubeconfig() const { return kubeconfig_; }
  kube::ClusterAccess access() const;
  const std::string& namespace_name() const { return namespace_; }
  /// Whether the API server calls a controller even while there is none.
  bool has_lasting_webhooks() const { return !webhook_address_.empty() && registrations_.empty(); }
  /// The webhook configurations that were not applied.
  const std::vector<Value>& registrations() const { return registrations_; }
  /// One that may read the metrics.
  const std::string& admin_token() const { return admin_token_; }
  const std::string& webhook_address() const { return webhook_address_; }

 private:
  std::string namespace_;
  std::string webhook_address_;
  std::string kubeconfig_;
  std::string admin_token_;
  std::vector<Value> registrations_;
};

}  // namespace kueuec::testing
