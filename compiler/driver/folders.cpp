#include "compiler/driver/folders.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) { return llvm::StringRef(path.extension().string()).lower(); }

bool is_input(const fs::path& path) {
  return std::ranges::contains(spelled_as(".yaml", ".yml", ".json", ".kq"), extension_of(path)) ||
         is_kustomization(path) || is_named_as_template(path);
}

std::optional<InputKind> renderer_of(std::span<const fs::directory_entry> entries) {
  if (std::ranges::any_of(entries,
                          [](const fs::directory_entry& entry) { return is_kustomization(entry.path()); }))
    return InputKind::Kustomization;
  const auto name_of = [](const fs::directory_entry& entry) { return entry.path().filename(); };
  if (std::ranges::contains(entries, "Chart.yaml", name_of)) return InputKind::Chart;
  return std::nullopt;
}

struct Walk {
  Diagnostics* diagnostics;
  std::vector<FoundInput> files;
  /// Real paths, since a link may lead back up.
  std::set<fs::path> visited;

  /// `around` is the nearest folder above that is rendered, if any.
  void visit(const fs::path& folder, int depth, std::optional<FoundInput> around) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (!error && !visited.insert(real).second) return;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
      entries.push_back(*entry);
    if (error) {
      diagnostics->error(Code::UnreadableFile, {},
                         fmt::format("cannot list `{}`: {}", folder.string(), error.message()));
    }
    std::ranges::sort(entries);
    const bool is_claimed = around && (around->kind == InputKind::Chart || around->depth == 0);
    if (const std::optional<InputKind> kind = is_claimed ? std::nullopt : renderer_of(entries)) {
      const fs::path normal = folder.lexically_normal();
      around = files.emplace_back(normal.has_filename() ? normal : normal.parent_path(), depth - 1, *kind);
    }
    for (const fs::directory_entry& entry : entries) {
      if (entry.path().filename().string().starts_with('.')) continue;
      if (entry.is_directory(error)) {
        visit(entry.path(), depth + 1, around);
      } else if (!entry.is_other(error) && is_input(entry.path())) {
        // Neither Kustomize nor Helm reads the language.
        const bool is_ingredient = around && !is_language_file(entry.path().string());
        files.push_back({entry.path().lexically_normal(), depth,
                         is_ingredient ? InputKind::Ingredient : InputKind::File});
      }
    }
  }
};

}  // namespace

std::vector<FoundInput> find_inputs(const std::string& folder, Diagnostics& diagnostics) {
  Walk walk{&diagnostics};
  walk.visit(folder, 1, std::nullopt);
  if (walk.files.empty()) {
    diagnostics.warning(Code::NoPolicy, {},
                        fmt::format("`{}` holds no `.yaml`, `.yml`, `.json` or `.kq` file", folder));
  }
  return std::move(walk.files);
}

bool is_kustomization(const std::string& path) {
  return std::ranges::contains(kustomization_names, fs::path(path).filename().string());
}

bool is_below(const std::string& path, const std::string& folder) {
  return *fs::path(path).lexically_proximate(folder).begin() != "..";
}

bool is_language_file(std::string_view name) { return llvm::StringRef(name).ends_with_insensitive(".kq"); }

bool is_named_as_template(const std::string& path) {
  return std::ranges::contains(
      spelled_as(".j2", ".jinja", ".jinja2", ".tftpl", ".tpl", ".tmpl", ".gotmpl", ".template"),
      extension_of(path));
}

}  // namespace kueuec
