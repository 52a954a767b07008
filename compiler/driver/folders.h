#pragma once

// Which files of a folder are input.

#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"

namespace kueuec {

struct FoundFile {
  std::string path;
  /// 1 for a file that is directly in the folder.
  int depth = 1;
};

/// The files below `folder` that may hold policy, sorted by path. Links are followed, and names that start
/// with a dot are left out. Reports what cannot be listed, and a folder with no such file.
std::vector<FoundFile> find_input_files(const std::string& folder, Diagnostics& diagnostics);

bool is_kustomization(const std::string& path);

/// Whether the file's name says that it is a template, as `queues.yaml.j2` does.
bool is_named_as_template(const std::string& path);

}  // namespace kueuec
