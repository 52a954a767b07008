#pragma once

#include <expected>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "compiler/base/source.h"

namespace kueuec {

/// The files that `import` and `table` can name: those that were given, and whatever is in a folder that was
/// given or that holds a file which was. Links are followed first, so none leads out.
class ReadablePaths {
 public:
  explicit ReadablePaths(Sources& sources) : sources_(&sources) {}

  /// A file or a folder.
  void add_path(const std::string& path);
  void add_file(FileId file) { unindexed_.push_back(file); }

  /// `path` starts from the folder of `from`. The error is the cause.
  std::expected<FileId, std::string> open(FileId from, const std::string& path);

 private:
  Sources* sources_;
  std::vector<std::filesystem::path> folders_;
  std::map<std::filesystem::path, FileId> files_;
  /// Most runs open nothing, and need not ask where their files really are.
  std::vector<FileId> unindexed_;
};

}  // namespace kueuec
