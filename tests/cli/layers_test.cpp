// The linter of includes.

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

Finished check_layers(const Folder& folder) {
  folder.write("layers.txt", "src/base\nsrc/plan src/base\nsrc/writer src/plan src/base\n");
  return folder.run(
      fmt::format("'{}' layers.txt $(find * -name '*.h')", source_path("scripts/check-layers.sh").string()));
}

TEST_CASE_METHOD(Folder, "the linter refuses an include against the layers") {
  write("src/writer/send.h", "#include <vector>\n#include \"src/base/text.h\"\n");
  write("src/plan/step.h", "#include \"src/base/text.h\"\n");
  CHECK(check_layers(*this).status == 0);

  write("src/plan/pods/gate.h", "#pragma once\n#include \"src/writer/send.h\"\n");
  const Finished refused = check_layers(*this);
  CHECK(refused.status != 0);
  CHECK(refused.messages.contains("src/plan/pods/gate.h:2: error: src/plan does not use src/writer"));
}

TEST_CASE_METHOD(Folder, "the linter refuses folders that include each other, even outside the layers") {
  write("tests/a/one.h", "#include \"tests/b/two.h\"\n");
  write("tests/b/two.h", "");
  CHECK(check_layers(*this).status == 0);

  write("tests/b/three.h", "#include \"tests/a/one.h\"\n");
  CHECK(check_layers(*this).messages.contains("include each other"));
}

}  // namespace
}  // namespace kueuec::testing
