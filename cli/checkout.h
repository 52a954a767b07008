#pragma once

// Reading the files of a git revision.

#include <expected>
#include <filesystem>
#include <optional>
#include <string>

#include "compiler/base/temporary_folder.h"

namespace kueuec::cli {

bool is_revision(const std::string& name);

/// The files of a revision of the repository that the current folder is in, in a temporary folder. While it
/// lasts, the current folder is the same one of that copy, so paths and messages read as they do in the
/// repository.
class Checkout {
 public:
  Checkout() = default;
  Checkout(const Checkout&) = delete;
  Checkout& operator=(const Checkout&) = delete;
  ~Checkout();

  /// The error is the cause. Neither the repository nor its index is touched.
  std::expected<void, std::string> enter(const std::string& revision);

  /// A path of the command line, as it leads into the copy. One that is outside the repository leads where it
  /// did.
  std::string inside(const std::string& path) const;
  /// The same path, as it leads to the real file.
  std::string outside(const std::string& path) const;
  /// A path that starts from the root of the repository.
  std::string from_root(const std::string& path) const;
  bool has_submodules() const;

 private:
  std::filesystem::path home_;
  std::filesystem::path root_;
  std::optional<TemporaryFolder> scratch_;
};

}  // namespace kueuec::cli
