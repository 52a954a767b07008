#pragma once

// Where a Configuration is read from.

#include <expected>
#include <string>
#include <string_view>

#include "runtime/controller/config/settings.h"
#include "runtime/kube/client.h"

namespace kueuec::controller {

std::expected<Settings, std::string> settings_in_file(const std::string& path);

/// From the first of these ConfigMaps that can be read, or else Kueue's defaults, with a warning.
std::expected<Settings, std::string> settings_on_cluster(const kube::ClusterAccess& access,
                                                         std::string_view namespace_name,
                                                         std::initializer_list<std::string_view> names);

}  // namespace kueuec::controller
