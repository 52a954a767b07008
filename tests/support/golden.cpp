#include "tests/support/golden.h"

#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/files.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {

void check_golden(const std::filesystem::path& file,
                  const std::function<std::string(const std::string& input)>& produce) {
  const std::string content = contents_of(file);
  const std::size_t marker = content.find("\n#>");
  const std::string input = marker == std::string::npos ? content : content.substr(0, marker + 1);

  const std::string output = produce(input);
  std::string comments;
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(output).rtrim(), '\n')) {
    comments += llvm::StringRef("#> " + line.str()).rtrim().str() + '\n';
  }
  if (std::getenv("KUEUEC_UPDATE_GOLDEN") != nullptr) {
    REQUIRE(write_file(file, input + comments).has_value());
    return;
  }
  INFO(file.string() << " (KUEUEC_UPDATE_GOLDEN=1 rewrites it)");
  CHECK(comments == content.substr(input.size()));
}

}  // namespace kueuec::testing
