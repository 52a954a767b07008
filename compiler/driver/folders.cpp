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

struct Walk {
  Diagnostics* diagnostics;
  std::vector<FoundFile> files;
  /// Real paths, since a link may lead back up.
  std::set<fs::path> visited;

  void visit(const fs::path& folder, int depth) {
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
    for (const fs::directory_entry& entry : entries) {
      if (entry.path().filename().string().starts_with('.')) continue;
      if (entry.is_directory(error)) {
        visit(entry.path(), depth + 1);
      } else if (!entry.is_other(error) && is_input(entry.path())) {
        files.push_back({entry.path().lexically_normal(), depth});
      }
    }
  }
};

}  // namespace

std::vector<FoundFile> find_input_files(const std::string& folder, Diagnostics& diagnostics) {
  Walk walk{&diagnostics};
  walk.visit(folder, 1);
  if (walk.files.empty()) {
    diagnostics.warning(Code::NoPolicy, {},
                        fmt::format("`{}` holds no `.yaml`, `.yml`, `.json` or `.kq` file", folder));
  }
  return std::move(walk.files);
}

bool is_kustomization(const std::string& path) {
  return std::ranges::contains(spelled_as("kustomization.yaml", "kustomization.yml", "Kustomization"),
                               fs::path(path).filename().string());
}

bool is_named_as_template(const std::string& path) {
  return std::ranges::contains(
      spelled_as(".j2", ".jinja", ".jinja2", ".tftpl", ".tpl", ".tmpl", ".gotmpl", ".template"),
      extension_of(path));
}

}  // namespace kueuec
