#include "tests/support/test_files.h"

#include <algorithm>
#include <cstdlib>

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/files.h"

namespace kueuec::testing {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(KUEUEC_SOURCE_DIR) / relative; }

fs::path program_path(std::string_view name) { return fs::path(KUEUEC_BINARY_DIR) / "bin" / name; }

fs::path corpus_path(std::string_view relative) {
  const char* corpus = std::getenv("KUEUEC_CORPUS");
  if (corpus == nullptr || *corpus == '\0') SKIP("KUEUEC_CORPUS is not set");
  return fs::path(corpus) / relative;
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> paths(fs::directory_iterator(folder), {});
  std::ranges::sort(paths);
  REQUIRE_FALSE(paths.empty());
  return paths;
}

std::string contents_of(const fs::path& path) {
  auto content = read_file(path);
  if (!content) FAIL("cannot read " << path << ": " << content.error());
  return std::move(*content);
}

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "kueuec-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view content) const {
  const fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  REQUIRE(write_file(file, content).has_value());
  return file;
}

}  // namespace kueuec::testing
