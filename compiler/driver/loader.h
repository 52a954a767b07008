#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/driver/cluster_inputs.h"
#include "compiler/driver/folders.h"
#include "compiler/driver/readable_paths.h"
#include "compiler/driver/renderers.h"
#include "compiler/jobs/job_documents.h"
#include "compiler/kueue/version_needs.h"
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
    /// A file that a kustomization names.
    Ingredient,
    /// What Kustomize made of those.
    Rendered,
  };

  FileId file;
  bool is_context = false;
  Role role = Role::Given;
  /// The kustomization that it was rendered from.
  std::string folder;
};

/// Gathers files and objects of every kind into one Policy.
class Loader {
 public:
  Loader(Sources& sources, Diagnostics& diagnostics)
      : sources_(&sources), diagnostics_(&diagnostics), readable_(sources) {}

  void add_cluster(const ClusterInputs& cluster);
  /// A file, a folder with all that is below it, or `-` for standard input. It is read by `finish`, which
  /// renders kustomizations and charts. Of the paths that lead to one file, the innermost says whether it is
  /// context.
  void add_path(const std::string& path, bool is_context = false);
  /// The text of a file: the language if the name ends in `.kq`, and otherwise a compiled table, YAML or
  /// JSON.
  void add_text(std::string name, std::string text, bool is_context = false);
  /// What Helm or Kustomize printed. Messages point into the files that it names, if one of `folders` has
  /// them.
  void add_rendered(std::string text, std::vector<std::string> folders);
  void use(const EarlyRenderings* renderings) { early_renderings_ = renderings; }
  /// If `path` is read, it has this text: a buffer that is not saved, or standard input for a second time.
  void substitute(const std::string& path, std::string text) { view_.substitute(path, std::move(text)); }
  /// Otherwise it is that of a compiled table among the input, or the first since the default that accepts
  /// all.
  void set_kueue_version(std::optional<KueueVersion> version) { kueue_version_ = version; }
  /// For a stored file, whose meaning must not change: without a table, the version is then the default.
  void infer_no_kueue_version() { version_unless_stated_.is_stated = true; }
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
    InputKind kind = InputKind::File;
  };

  void note(File file);
  void read_all();
  void read(const File& file);
  void read_kustomization(const File& file, const Kustomization& kustomization);
  void read_chart(const File& file);
  void warn_of_unlisted(const KustomizationReader& reader, std::span<const Kustomization> kustomizations);
  void take_values_files();
  void warn_of_unused_values(const File& chart);
  void parse_rendering(const File& file, Rendering rendering);
  void parse(const File& file, std::string text);
  void parse_manifests(const File& file, FileId id, const Provenance* provenance = nullptr);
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
  FileView view_;
  const EarlyRenderings* early_renderings_ = nullptr;
  std::size_t bytes_read_ = 0;
  std::vector<std::string> node_paths_;
  std::vector<std::string> values_files_;
  bool allows_remote_ = false;
  std::optional<KueueVersion> kueue_version_;
  VersionChoice version_unless_stated_;
};

}  // namespace kueuec
