#pragma once

#include <expected>
#include <filesystem>
#include <string>
#include <utility>

namespace kueuec {

/// A folder that only its owner can read, and that goes with this object.
class TemporaryFolder {
 public:
  /// The error is the cause.
  static std::expected<TemporaryFolder, std::string> create();

  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  /// It has no links.
  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace kueuec
