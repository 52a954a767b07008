#include <catch2/catch_test_macros.hpp>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "tests/language/elaborated.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {

TEST_CASE("every snippet of the reference compiles") {
  const std::string page = contents_of(source_path("docs/language.md"));
  std::size_t snippets = 0;
  for (llvm::StringRef part : llvm::split(page, "```")) {
    if (!part.consume_front("kq\n")) continue;
    INFO(part.str());
    compile(part.str());
    ++snippets;
  }
  CHECK(snippets > 0);
}

TEST_CASE("the reference lists every standard policy, and each can be used") {
  const std::string page = contents_of(source_path("docs/language.md"));
  for (const auto& file : list_folder(source_path("stdlib/policies"))) {
    const std::string module = contents_of(file);
    for (llvm::StringRef line : llvm::split(module, '\n')) {
      if (!line.consume_front("policy ")) continue;
      const std::string name = line.split(' ').first.str();
      INFO(name);
      CHECK(page.contains(ticked(name)));
      compile("import \"std/" + file.stem().string() + "\"\nqueue q { use " + name + " }");
    }
  }
}

}  // namespace kueuec::testing
