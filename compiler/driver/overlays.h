#pragma once

// Telling the clusters of a repository that has no project file.

#include <string>
#include <vector>

#include "compiler/driver/cluster_inputs.h"

namespace kueuec {

/// One for each Kustomize overlay below `folder` that is an alternative to another, with the other files that
/// seem to go with it. Empty if the folder is one cluster.
std::vector<ClusterInputs> find_overlays(const std::string& folder);

}  // namespace kueuec
