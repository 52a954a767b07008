#pragma once

#include <expected>
#include <map>
#include <string>

#include "compiler/base/files.h"

namespace kueuec {

/// With links resolved, as far as it exists. `-` stays as it is.
std::string real_path(const std::string& path);

/// The files on disk, but for those that have been given another text.
class FileView {
 public:
  void substitute(const std::string& path, std::string text);

  bool is_file(const std::string& path) const;
  bool is_substituted(const std::string& path) const { return find(path) != nullptr; }
  /// The error is the cause.
  std::expected<std::string, std::string> read(const std::string& path) const;

 private:
  const std::string* find(const std::string& path) const;

  /// By real path.
  std::map<std::string, std::string> substitutes_;
};

}  // namespace kueuec
