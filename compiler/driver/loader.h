#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/language/language.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Gathers files and objects of every kind into one Policy.
class Loader {
 public:
  Loader(Sources& sources, Diagnostics& diagnostics) : sources_(&sources), diagnostics_(&diagnostics) {}

  /// A file, a folder with all that is below it, or `-` for standard input.
  void add_path(const std::string& path, bool is_context = false);
  /// The text of a file: the language if the name ends in `.kq`, and otherwise a compiled table, YAML or
  /// JSON.
  void add_text(std::string name, std::string text, bool is_context = false);
  void add_objects(Policy objects, bool is_context = false);

  /// The elaborated, validated and normalized policy, unless an error has been reported.
  std::optional<Policy> finish() &&;

 private:
  void add_folder(const std::string& path, bool is_context);
  void add_file(const std::string& path, bool is_context);
  void add_manifests(FileId file, bool is_context);

  Sources* sources_;
  Diagnostics* diagnostics_;
  Policy policy_;
  std::vector<LanguageFile> language_files_;
  /// So that a file which is named and also inside a named folder is read once.
  std::set<std::string> files_read_;
};

}  // namespace kueuec
