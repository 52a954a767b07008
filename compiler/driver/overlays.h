#pragma once

// Telling the clusters of a repository that has no project file.

#include <span>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/driver/cluster_inputs.h"

namespace kueuec {

/// Whether an overlay that has no alternative is a named cluster too.
enum class LoneOverlay : bool { IsTheFolder, IsACluster };

/// One for each Kustomize overlay below `folder` that is an alternative to another, with the other files that
/// seem to go with it. Empty if the folder is one cluster.
std::vector<ClusterInputs> find_overlays(const std::string& folder, Diagnostics& diagnostics,
                                         LoneOverlay lone = LoneOverlay::IsTheFolder);

/// The overlays of queues below `folder` that none of these clusters reads.
std::vector<std::string> find_unread_overlays(const std::string& folder,
                                              std::span<const ClusterInputs> clusters);

}  // namespace kueuec
