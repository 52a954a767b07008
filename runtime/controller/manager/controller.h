#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/controller/webhooks/verifier_gate.h"
#include "runtime/log/log.h"

namespace kueuec {

struct ControllerOptions {
  /// Empty to look in the usual places.
  std::string kubeconfig;
  /// A compiled file, or the `NAMESPACE/NAME` of a ConfigMap with one. With neither, the policy is the
  /// cluster's Kueue objects.
  std::string table;
  std::string table_config_map;
  /// Kueue's Configuration file.
  std::string configuration;

  // These win over the Configuration.
  std::string namespace_name;
  std::optional<bool> elects_leader;
  std::optional<KueueVersion> kueue_version;

  // No port is opened for an address that is empty.
  std::string health_address;
  std::string metrics_address;
  std::string webhook_address;
  std::string visibility_address;
  std::chrono::seconds certificate_lifetime = std::chrono::days(365);
  /// If set, the webhooks refuse a change of policy that brings a new violation.
  controller::FindViolations find_violations;

  log::Format log_format = log::Format::Text;

  /// If set, nothing is written to the cluster, and this is given each line of a report on the controller
  /// that does.
  std::function<void(std::string_view line)> print_shadow_report;
  std::chrono::seconds shadow_patience{10};
};

enum class ControllerEnd : std::uint8_t { Stopped, Deposed };

/// Admits a cluster's jobs until SIGINT or SIGTERM, or until another has taken the lead. It fails only at the
/// start: later trouble is logged to standard error, and waited out.
std::expected<ControllerEnd, std::string> run_controller(const ControllerOptions& options);

}  // namespace kueuec
