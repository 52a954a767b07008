#pragma once

#include <expected>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/text_edit.h"
#include "compiler/driver/loader.h"

namespace kueuec::fixes {

/// New texts for files, which are not yet written.
class EditedFiles {
 public:
  /// `sources` must have been loaded with the texts so far.
  void apply(std::span<const TextEdit> edits, const Sources& sources);
  void substitute_in(Loader& loader) const;

  bool empty() const { return files_.empty(); }
  /// Nothing if the file is not edited.
  std::optional<std::string> text_of(const std::string& path) const;
  std::vector<std::string> names() const;
  /// For `git apply` or `patch -p1`, in the current folder.
  std::string unified_diff() const;

  /// Replaces the files, with their permissions and their encodings. None is touched until all the new texts
  /// are on disk, nor if any has changed since it was read.
  std::expected<void, std::string> write() const;

 private:
  struct Line {
    /// With its ending.
    std::string text;
    /// Its position in the original, if it is unchanged.
    std::optional<std::size_t> origin;
  };

  struct File {
    std::string name;
    std::string original;
    std::vector<Line> lines;

    std::string text() const;
    /// The edits are in order, and their offsets are in `text()`.
    void apply(std::span<const TextEdit> edits);
    std::string hunks() const;
  };

  /// By real path.
  std::map<std::string, File> files_;
};

}  // namespace kueuec::fixes
