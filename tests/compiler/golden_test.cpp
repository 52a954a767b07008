#include "tests/support/golden.h"

#include <catch2/catch_test_macros.hpp>
#include <llvm/ADT/StringExtras.h>

#include "compiler/driver/lower.h"
#include "compiler/kueue/writer.h"
#include "compiler/table/table_text.h"
#include "tests/compiler/loaded.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

/// The messages of `compile --emit kueue` for a folder that holds `input` as `policy.yaml`. A line
/// `# file: NAME` starts another file, and `# link: NAME` makes a link that leads nowhere.
std::string messages_for(const std::string& input, bool is_refused) {
  const Scratch scratch;
  std::map<std::string, std::string> files;
  std::string name = "policy.yaml";
  for (llvm::StringRef line : llvm::split(llvm::StringRef(input).rtrim(), '\n')) {
    if (line.consume_front("# file: ")) {
      name = line;
    } else if (line.consume_front("# link: ")) {
      std::filesystem::create_symlink("nowhere", scratch.path() / line.str());
    } else {
      files[name] += line.str() + '\n';
    }
  }
  for (const auto& [path, text] : files) scratch.write(path, text);

  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(scratch.path());
  Loaded loaded = load_paths({"."});
  std::filesystem::current_path(before);
  if (loaded.result) write_kueue_objects(*loaded.result, ContextObjects::Omit, loaded.diagnostics);
  CHECK(loaded.diagnostics.has_errors() == is_refused);
  return loaded.messages();
}

}  // namespace

TEST_CASE("each mistake gets its message") {
  for (const auto& file : list_folder(source_path("tests/compiler/diagnostics"))) {
    INFO(file.string());
    check_golden(file, [&](const std::string& input) {
      return messages_for(input, file.filename().string().starts_with("fail_"));
    });
  }
}

TEST_CASE("each code has a golden test and a row in the reference") {
  std::string goldens;
  for (const auto& file : list_folder(source_path("tests/compiler/diagnostics")))
    goldens += contents_of(file);
  const std::string reference = contents_of(source_path("docs/reference/diagnostics.md"));
  for (const std::string_view spelling : spellings(Code{})) {
    const std::string code(spelling);
    INFO(code);
    CHECK(goldens.contains('[' + code + "]: "));
    CHECK(reference.contains("\n| `" + code + "` |"));
  }
}

TEST_CASE("the text form shows every decision") {
  check_golden(source_path("tests/compiler/text_form.kq"),
               [](const std::string& input) { return to_text(lower(load("", input).policy())); });
}

}  // namespace kueuec::testing
