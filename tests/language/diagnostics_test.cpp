#include <catch2/catch_test_macros.hpp>

#include "tests/language/elaborated.h"
#include "tests/support/golden.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {

TEST_CASE("each mistake gets its message") {
  for (const auto& file : list_folder(source_path("tests/language/diagnostics"))) {
    INFO(file.string());
    check_golden(file, [&](const std::string& input) {
      Elaborated result;
      result.add({input});
      CHECK(result.diagnostics.has_errors() == file.filename().string().starts_with("fail_"));
      return result.messages();
    });
  }
}

}  // namespace kueuec::testing
