#pragma once

#include <optional>
#include <string>

#include "tests/kube/control_plane.h"
#include "tests/support/process.h"

namespace kueuec::testing {

/// Kueue v0.19.2 itself, on loopback, with its webhooks and leader election. The program is `$KUEUEC_KUEUE`,
/// and the CRDs are the corpus's.
class Kueue {
 public:
  /// Skips the running test unless Kueue can be run here.
  static void require();

  /// Installs its CRDs, and starts it. `settings` are further lines of its Configuration.
  explicit Kueue(const ControlPlane& cluster, std::vector<std::string> frameworks = {"batch/job"},
                 std::string settings = "");

  /// Registers its webhooks, and waits until it answers them.
  void start();
  void remove_webhooks() const;
  Process& process() { return *process_; }
  /// Its Configuration, without the first two lines.
  std::string configuration() const;

 private:
  Value endpoint(std::string_view path) const;

  const ControlPlane* cluster_;
  std::vector<std::string> frameworks_;
  std::string settings_;
  Scratch scratch_;
  int webhook_port_ = free_port();
  int health_port_ = free_port();
  std::optional<Process> process_;
};

}  // namespace kueuec::testing
