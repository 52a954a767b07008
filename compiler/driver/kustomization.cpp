#include "compiler/driver/kustomization.h"

#include <filesystem>

#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include "compiler/base/yaml.h"
#include "compiler/driver/folders.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

/// A URL, or one of the short forms of a git repository.
bool is_remote(llvm::StringRef entry) {
  static const llvm::Regex pattern("^([a-z][a-z0-9+]*://|git::|gh:|github[.]com[:/]|[^/ ]+@[^/ ]+[:/])",
                                   llvm::Regex::IgnoreCase);
  return pattern.match(entry);
}

/// The value of a key, or its items. Kustomize ignores the case of keys.
std::vector<const Value*> entries_of(const Value& map, std::initializer_list<llvm::StringRef> keys) {
  std::vector<const Value*> entries;
  for (const llvm::StringRef key : keys) {
    for (const Member& member : map.members()) {
      if (!key.equals_insensitive(member.key) || member.value.is_null()) continue;
      if (member.value.type() != Value::Type::Array) entries.push_back(&member.value);
      for (const Value& item : member.value.items()) entries.push_back(&item);
    }
  }
  return entries;
}

/// As short as it can be, unless a link gives `..` another meaning.
std::string path_from(const std::string& folder, std::string_view entry) {
  const fs::path joined = fs::path(folder) / entry;
  const std::string real = real_path(joined);
  return real == real_path(joined.lexically_normal()) ? joined.lexically_normal().string() : real;
}

bool is_inline(const Value& entry) { return entry.text().contains('\n') || entry.text().starts_with('{'); }

}  // namespace

class KustomizationReader::Walk {
 public:
  Walk(KustomizationReader& reader, Kustomization& result) : reader_(reader), result_(result) {}

  /// The resources of a folder `of_plugins` are the settings of generators and transformers.
  void visit(const std::string& folder, const std::string& own_file, Span named_at, bool of_plugins) {
    for (const Value& root : documents_in(open(own_file, named_at))) {
      if (!named_at.is_known()) result_.is_component = root["kind"].text() == "Component";
      for (const Value* entry : entries_of(root, {"resources", "bases", "components"}))
        add_resource(folder, *entry, of_plugins);
      for (const Value* entry : entries_of(root, {"crds", "configurations"})) add_file(folder, *entry);
      for (const Value* entry : entries_of(root, {"patchesStrategicMerge"}))
        add_patches({}, is_inline(*entry) ? documents_in(*entry) : documents_in(add_file(folder, *entry)));
      for (const Value* settings :
           entries_of(root, {"patches", "patchesJson6902", "replacements", "openapi", "configMapGenerator",
                             "secretGenerator", "helmCharts", "helmChartInflationGenerator"}))
        add_settings(folder, *settings);
      for (const Value* entry : entries_of(root, {"generators", "transformers", "validators"}))
        add_resource(folder, *entry, true);
      result_.has_charts |= !entries_of(root, {"helmCharts", "helmChartInflationGenerator"}).empty();
    }
  }

  std::string own_file_of(const std::string& folder) const {
    for (const std::string_view name : kustomization_names) {
      if (std::string path = path_from(folder, name); reader_.view_->is_file(path)) return path;
    }
    return "";
  }

 private:
  FileId open(const std::string& path, Span named_at) {
    const std::string real = real_path(path);
    if (!reader_.files_.contains(real)) {
      std::error_code ignored;
      std::expected<std::string, std::string> text =
          std::unexpected(fs::exists(path, ignored) ? "it is neither a file nor a folder with a kustomization"
                                                    : "it does not exist");
      if (reader_.view_->is_file(path)) text = reader_.view_->read(path);
      if (!text) {
        result_.problems.push_back({.code = Code::UnreadableFile,
                                    .message = fmt::format("cannot read `{}`: {}", path, text.error()),
                                    .labels = {{named_at}}});
        return no_id<FileId>;
      }
      reader_.files_[real] = reader_.sources_->add(path, std::move(*text));
    }
    const FileId file = reader_.files_[real];
    if (seen_.insert(file).second) result_.files.push_back(file);
    return file;
  }

  // What is wrong with a text is for Kustomize to judge.
  std::vector<Value> documents_in(FileId file) const {
    Diagnostics ignored;
    return is_set(file) ? read_documents(*reader_.sources_, file, ignored) : std::vector<Value>();
  }
  std::vector<Value> documents_in(const Value& text) const {
    Diagnostics ignored;
    return read_embedded_yaml(*reader_.sources_, text, ignored);
  }

  FileId add_file(const std::string& folder, std::string_view entry, Span span) {
    if (is_remote(entry)) result_.remotes.push_back({std::string(entry), span});
    return is_remote(entry) || entry.empty() ? no_id<FileId> : open(path_from(folder, entry), span);
  }
  FileId add_file(const std::string& folder, const Value& entry) {
    return add_file(folder, entry.text(), entry.span());
  }

  void add_resource(const std::string& folder, const Value& entry, bool is_plugin) {
    const std::string path =
        is_inline(entry) || is_remote(entry.text()) ? "" : path_from(folder, entry.text());
    if (const std::string own_file = path.empty() ? "" : own_file_of(path); !own_file.empty()) {
      if (result_.bases.insert(real_path(path)).second) visit(path, own_file, entry.span(), is_plugin);
      return;
    }
    const FileId file = is_inline(entry) ? no_id<FileId> : add_file(folder, entry);
    if (!is_plugin) return;
    for (const Value& settings : is_inline(entry) ? documents_in(entry) : documents_in(file)) {
      add_settings(folder, settings);
      for (const Value* replacement : entries_of(settings, {"replacements"}))
        add_settings(folder, *replacement);
    }
  }

  /// Those of one patch, generator or transformer.
  void add_settings(const std::string& folder, const Value& settings) {
    for (const Value* entry : entries_of(settings, {"path", "paths"}))
      add_patches(settings["target"],
                  is_inline(*entry) ? documents_in(*entry) : documents_in(add_file(folder, *entry)));
    for (const Value* entry : entries_of(settings, {"patch"}))
      add_patches(settings["target"], documents_in(*entry));
    for (const Value* entry : entries_of(settings, {"files"}))
      add_file(folder, entry->text().substr(entry->text().find('=') + 1), entry->span());
    for (const Value* entry :
         entries_of(settings, {"env", "envs", "valuesFile", "additionalValuesFiles", "targetFilePath"}))
      add_file(folder, *entry);
    for (const Value* entry : entries_of(settings, {"repo", "chartRepoUrl"}))
      result_.remotes.push_back({std::string(entry->text()), entry->span()});
  }

  void add_patches(const Value& target, std::vector<Value> bodies) {
    for (Value& body : bodies) result_.patches.push_back({target, std::move(body)});
  }

  KustomizationReader& reader_;
  Kustomization& result_;
  std::set<FileId> seen_;
};

Kustomization KustomizationReader::read(const std::string& folder) {
  Kustomization result{.folder = folder};
  Walk walk(*this, result);
  const std::string own_file = walk.own_file_of(folder);
  walk.visit(folder, own_file.empty() ? path_from(folder, kustomization_names.front()) : own_file, {}, false);
  return result;
}

bool Kustomization::stands_alone(std::span<const Kustomization> others) const {
  const std::string real = real_path(folder);
  // In a cycle, each is included. Kustomize must get to say so.
  return !is_component &&
         (bases.contains(real) || std::ranges::none_of(others, [&](const Kustomization& other) {
            return other.bases.contains(real);
          }));
}

}  // namespace kueuec
