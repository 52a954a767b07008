#include "compiler/driver/readable_paths.h"

#include <algorithm>

#include "compiler/base/files.h"
#include "compiler/driver/file_view.h"
#include "compiler/language/language.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& folder, const fs::path& path) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

void ReadablePaths::add_path(const std::string& path) {
  if (path == "-") return;
  std::error_code ignored;
  folders_.emplace_back(real_path(
      fs::is_directory(path, ignored) ? fs::path(path) : fs::absolute(path, ignored).parent_path()));
}

std::expected<FileId, std::string> ReadablePaths::open(FileId from, const std::string& path) {
  if (path.starts_with('/') || path.contains('\0'))
    return std::unexpected("a path starts from the folder of the file that has it");
  for (const FileId file : std::exchange(unindexed_, {}))
    files_.emplace(real_path(sources_->name(file)), file);
  const fs::path name = (fs::path(sources_->name(from)).parent_path() / path).lexically_normal();
  const fs::path real = real_path(name);
  if (const auto known = files_.find(real); known != files_.end() && !real.empty()) return known->second;
  if (std::ranges::none_of(folders_, [&](const fs::path& folder) { return is_inside(folder, real); }))
    return std::unexpected("it is outside the folders that were given; give it, or its folder, as well");
  if (std::error_code ignored; fs::exists(real, ignored) && !fs::is_regular_file(real, ignored))
    return std::unexpected("it is not a plain file");
  return read_file(real, max_reached_bytes).transform([&](std::string text) {
    return files_[real] = sources_->add(name, std::move(text));
  });
}

}  // namespace kueuec
