#pragma once

#include <string>
#include <string_view>

#include "tests/kube/control_plane.h"

namespace kueuec::testing {

/// Shared by the tests of the commands that only read. It has our CRDs, and no controller of any kind.
const ControlPlane& observed_cluster();

/// The path of a kubeconfig for a new identity that has these verbs on these resources, and nothing else.
/// Both are lists with commas.
std::string reader_of(std::string_view resources, std::string_view verbs);

}  // namespace kueuec::testing
