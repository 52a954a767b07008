#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/language/language.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// A file that has a part in a Policy. Giving each to `Loader::add_text` makes that policy again.
struct InputFile {
  FileId file;
  bool is_context = false;
};

/// Whether a file of this name is in the policy language.
bool is_language_file(std::string_view name);

/// Gathers files and objects of every kind into one Policy.
class Loader {
 public:
  Loader(Sources& sources, Diagnostics& diagnostics) : sources_(&sources), diagnostics_(&diagnostics) {}

  /// A file, a folder with all that is below it, or `-` for standard input. It is read by `finish`. Of the
  /// paths that lead to one file, the innermost says whether it is context.
  void add_path(const std::string& path, bool is_context = false);
  /// The text of a file: the language if the name ends in `.kq`, and otherwise a compiled table, YAML or
  /// JSON.
  void add_text(std::string name, std::string text, bool is_context = false);
  void add_objects(Policy objects, bool is_context = false);

  /// The elaborated, validated and normalized policy, unless an error has been reported.
  std::optional<Policy> finish(std::vector<InputFile>* inputs = nullptr) &&;

 private:
  struct File {
    std::string path;
    bool is_context = false;
    /// How many folders below the path that was given it is. Zero if it was named itself.
    int depth = 0;
  };

  void note(File file);
  void read(const File& file);
  void parse(const File& file, std::string text);
  void parse_manifests(const File& file, FileId id);

  Sources* sources_;
  Diagnostics* diagnostics_;
  Policy policy_;
  std::vector<LanguageFile> language_files_;
  std::vector<InputFile> inputs_;
  std::vector<File> files_;
  /// Each file's position in `files_`, by its real path, so that it is read once.
  std::map<std::string, std::size_t> positions_;
};

}  // namespace kueuec
