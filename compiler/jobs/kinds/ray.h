#pragma once

#include "compiler/base/value.h"

namespace kueuec {

/// Whether KubeRay has made a RayCluster that is to take over the service.
bool is_upgrading(const Value& ray_service);

}  // namespace kueuec
