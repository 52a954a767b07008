#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kueuec::testing {

/// A path under the root of the checkout.
std::filesystem::path source_path(std::string_view relative);

/// A program in the build tree, such as "kueuec".
std::filesystem::path program_path(std::string_view name);

/// A path under `$KUEUEC_CORPUS`. Skips the running test if that is unset.
std::filesystem::path corpus_path(std::string_view relative);

/// What a folder holds directly, in order. Fails the running test if that is nothing.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// A file's content. Fails the running test if it cannot be read.
std::string contents_of(const std::filesystem::path& path);

/// A folder that is removed, with all that it holds, at the end of the scope.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file, making its folders, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kueuec::testing
