#pragma once

// The project file, which says what each cluster of a repository is made of. docs/reference/project-file.md
// has its format.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/driver/cluster_inputs.h"
#include "compiler/driver/file_view.h"

namespace kueuec {

inline constexpr std::string_view project_file_name = "kueuec.yaml";

/// The project file that `path` is or directly holds, or else nothing. A file of that name that is empty or
/// holds manifests is none.
std::string find_project(const std::string& path, const FileView& view);
/// The nearest one in or above a folder, within its git repository.
std::string find_project_above(const std::string& folder, const FileView& view);

/// Its clusters, with paths as they lead from the current folder. None after an error.
std::vector<ClusterInputs> read_project(const std::string& path, const FileView& view, Sources& sources,
                                        Diagnostics& diagnostics);

/// The text of one that is to go into `folder`.
std::string write_project(std::span<const ClusterInputs> clusters, const std::string& folder);

}  // namespace kueuec
