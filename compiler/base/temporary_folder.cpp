#include "compiler/base/temporary_folder.h"

#include <cerrno>
#include <cstdlib>

namespace kueuec {

std::expected<TemporaryFolder, std::string> TemporaryFolder::create() {
  std::error_code error;
  std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (!error) parent = std::filesystem::canonical(parent, error);
  std::string name = parent / "kueuec-XXXXXX";
  if (!error && mkdtemp(name.data()) == nullptr) error = {errno, std::generic_category()};
  if (error) return std::unexpected("no temporary folder: " + error.message());
  return TemporaryFolder(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace kueuec
