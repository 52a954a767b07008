#include "compiler/driver/file_view.h"

#include <filesystem>

namespace kueuec {

std::string real_path(const std::string& path) {
  std::error_code error;
  std::filesystem::path real = std::filesystem::absolute(path, error);
  if (!error) real = std::filesystem::weakly_canonical(real, error);
  if (error || path == "-") return path;
  return real.has_filename() ? real : real.parent_path();
}

void FileView::substitute(const std::string& path, std::string text) {
  substitutes_[real_path(path)] = std::move(text);
}

const std::string* FileView::find(const std::string& path) const {
  const auto found = substitutes_.empty() ? substitutes_.end() : substitutes_.find(real_path(path));
  return found == substitutes_.end() ? nullptr : &found->second;
}

bool FileView::is_file(const std::string& path) const {
  std::error_code ignored;
  return is_substituted(path) || std::filesystem::is_regular_file(path, ignored);
}

std::expected<std::string, std::string> FileView::read(const std::string& path) const {
  const std::string* text = find(path);
  return text != nullptr ? *text : read_file(path);
}

}  // namespace kueuec
