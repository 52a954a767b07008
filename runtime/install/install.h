#pragma once

#include <expected>
#include <string>
#include <vector>

#include "compiler/base/kueue_version.h"
#include "compiler/base/value.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {

/// These are the Helm chart's values too, and for the same values both give the same objects.
struct InstallOptions {
  std::string namespace_name{api::default_namespace};
  std::string image;
  int replicas = 2;
  /// The text of Kueue's Configuration, if any.
  std::string configuration;
  /// The name of a ConfigMap in the same namespace, if the policy is a table.
  std::string table_config_map;
  std::optional<KueueVersion> kueue_version;
  bool verifies_changes = false;
  bool has_visibility = false;
  bool has_service_monitor = false;
  bool has_crds = true;
  /// Where the API server finds the webhooks, if not at their Service.
  std::string webhook_url;
};

/// The objects that deploy the controller, in an order in which they can be applied.
std::expected<std::vector<Value>, std::string> installation(InstallOptions options);

}  // namespace kueuec::controller
