#pragma once

#include <expected>
#include <functional>
#include <string>
#include <string_view>

#include "runtime/controller/api/names.h"

namespace kueuec::controller {

struct UninstallOptions {
  /// Empty to look in the usual places.
  std::string kubeconfig;
  std::string namespace_name{api::default_namespace};
  std::string lease{api::default_lease};
  /// Kueue takes over, and needs the finalizers.
  bool is_for_kueue = false;
};

/// Removes what `installation` deploys, apart from the namespace and the CRDs, and the finalizers that
/// nobody would remove afterwards. It can be run again after a failure. `say` is told of each step.
std::expected<void, std::string> uninstall(const UninstallOptions& options,
                                           const std::function<void(std::string_view)>& say);

}  // namespace kueuec::controller
