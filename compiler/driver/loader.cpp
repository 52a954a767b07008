#include "compiler/driver/loader.h"

#include <filesystem>

#include <fmt/format.h>

#include "compiler/base/files.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/compiled_file.h"
#include "compiler/driver/manifests.h"
#include "compiler/driver/templates.h"
#include "compiler/policy/normalize.h"
#include "compiler/policy/validate.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

bool is_policy_file(const fs::path& path) {
  const std::string extension = path.extension();
  return extension == ".yaml" || extension == ".yml" || extension == ".json" || extension == ".kq";
}

bool is_kustomization(const fs::path& path) {
  return path.stem() == "kustomization" || path.filename() == "Kustomization";
}

void warn_of_kustomization(const fs::path& path, Diagnostics& diagnostics) {
  const std::string folder = path.has_parent_path() ? path.parent_path().string() : ".";
  diagnostics
      .warning(
          Code::UnrenderedKustomization, {},
          fmt::format("`{}` was not rendered: its patches and other resources do not count", path.string()))
      .with_help(fmt::format("pipe the result in: `kubectl kustomize {} | kueuec verify -`", folder));
}

}  // namespace

void Loader::add_path(const std::string& path, bool is_context) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    add_folder(path, is_context);
  } else {
    add_file(path, is_context);
  }
}

void Loader::add_folder(const std::string& path, bool is_context) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && !entry->is_other(ignored) &&
               (is_policy_file(entry->path()) || is_kustomization(entry->path()))) {
      files.push_back(entry->path().lexically_normal());
    }
  }
  if (error)
    diagnostics_->error(Code::UnreadableFile, {}, fmt::format("cannot list `{}`: {}", path, error.message()));
  std::ranges::sort(files);
  for (const std::string& file : files) add_file(file, is_context);
}

void Loader::add_file(const std::string& path, bool is_context) {
  std::error_code error;
  const fs::path canonical = fs::canonical(path, error);
  if (!files_read_.insert(error ? path : canonical.string()).second) return;
  std::expected<std::string, std::string> text = read_file(path);
  if (!text) {
    diagnostics_->error(Code::UnreadableFile, {}, fmt::format("cannot read `{}`: {}", path, text.error()));
    return;
  }
  if (is_kustomization(path)) warn_of_kustomization(path, *diagnostics_);
  add_text(path == "-" ? "<stdin>" : path, std::move(*text), is_context);
}

void Loader::add_text(std::string name, std::string text, bool is_context) {
  if (is_compiled_file(text)) {
    if (auto compiled = read_compiled(text, *sources_)) {
      add_objects(std::move(compiled->policy), is_context);
    } else {
      diagnostics_->error(Code::BadTable, {}, fmt::format("cannot load `{}`: {}", name, compiled.error()));
    }
    return;
  }
  const bool is_language = name.ends_with(".kq");
  const FileId file = sources_->add(std::move(name), std::move(text));
  if (is_language) {
    language_files_.push_back({file, is_context});
  } else {
    add_manifests(file, is_context);
  }
}

void Loader::add_manifests(FileId file, bool is_context) {
  Diagnostics syntax;
  const std::vector<Value> documents = read_documents(*sources_, file, syntax);
  std::optional<Diagnostic> unrendered =
      syntax.has_errors() ? find_template_action(*sources_, file) : std::nullopt;
  for (const Value& document : documents) {
    if (!unrendered) unrendered = find_placeholder(document);
  }
  if (unrendered) {
    diagnostics_->report(std::move(*unrendered));
    return;
  }
  Policy objects;
  for (const Value& document : documents) read_manifest(document, *sources_, objects, *diagnostics_);
  for (const Diagnostic& problem : syntax.all()) diagnostics_->report(problem);
  add_objects(std::move(objects), is_context);
}

void Loader::add_objects(Policy objects, bool is_context) {
  for_each_kind([&](std::string_view, auto list) {
    for (auto& object : objects.*list) object.meta.is_context |= is_context;
  });
  append(policy_, std::move(objects));
}

std::optional<Policy> Loader::finish() && {
  // What was only half read would be reported again below, in more confusing words.
  if (diagnostics_->has_errors()) return std::nullopt;
  if (!language_files_.empty()) elaborate(language_files_, *sources_, policy_, *diagnostics_);
  if (diagnostics_->has_errors()) return std::nullopt;
  validate(policy_, *diagnostics_);
  normalize(policy_, *diagnostics_);
  if (diagnostics_->has_errors()) return std::nullopt;
  return std::move(policy_);
}

}  // namespace kueuec
