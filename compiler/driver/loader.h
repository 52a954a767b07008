#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/driver/readable_paths.h"
#include "compiler/jobs/job_documents.h"
#include "compiler/language/language.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// A file that has a part in a Policy. Giving each to `Loader::add_input` makes that policy again.
struct InputFile {
  enum class Role : std::uint8_t {
    Given,
    /// By `import` or `table`.
    Reached,
    Setting,
  };

  FileId file;
  bool is_context = false;
  Role role = Role::Given;
};

/// Whether a file of this name is in the policy language.
bool is_language_file(std::string_view name);

/// Gathers files and objects of every kind into one Policy.
class Loader {
 public:
  Loader(Sources& sources, Diagnostics& diagnostics)
      : sources_(&sources), diagnostics_(&diagnostics), readable_(sources) {}

  /// A file, a folder with all that is below it, or `-` for standard input. It is read by `finish`. Of the
  /// paths that lead to one file, the innermost says whether it is context.
  void add_path(const std::string& path, bool is_context = false);
  /// The text of a file: the language if the name ends in `.kq`, and otherwise a compiled table, YAML or
  /// JSON.
  void add_text(std::string name, std::string text, bool is_context = false);
  /// What Helm or Kustomize printed. Messages point into the files that it names, if one of `folders` has
  /// them.
  void add_rendered(std::string text, std::vector<std::string> folders);
  /// If `path` is read, it has this text: a buffer that is not saved, or standard input for a second time.
  void substitute(const std::string& path, std::string text);
  void add_objects(Policy objects, bool is_context = false);
  /// `NAME=VALUE`, for a `param`.
  void add_setting(std::string text);
  /// What another loader had as `input`, perhaps with another text.
  void add_input(const InputFile& input, std::string name, std::string text);

  /// The elaborated, validated and normalized policy, unless an error has been reported.
  std::optional<Policy> finish(std::vector<InputFile>* inputs = nullptr) &&;

 private:
  struct File {
    std::string path;
    bool is_context = false;
    /// How many folders below the path that was given it is. Zero if it was named itself.
    int depth = 0;
    /// For rendered text, where to look for its sources.
    std::vector<std::string> source_folders;
  };

  void note(File file);
  void read(const File& file);
  void parse(const File& file, std::string text);
  void parse_manifests(const File& file, FileId id);
  void elaborate_files();

  Sources* sources_;
  Diagnostics* diagnostics_;
  ReadablePaths readable_;
  Policy policy_;
  JobDocuments jobs_;
  std::vector<LanguageFile> language_files_;
  std::vector<InputFile> inputs_;
  /// Those that have only what `jobs_` passed over. They are inputs if any of that turns out to count.
  std::vector<InputFile> passed_over_;
  std::vector<File> files_;
  /// Each file's position in `files_`, by its real path, so that it is read once.
  std::map<std::string, std::size_t> positions_;
  /// By real path.
  std::map<std::string, std::string> substitutes_;
};

}  // namespace kueuec
