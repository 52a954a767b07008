#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "tests/support/test_files.h"
#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

TEST_CASE("each hazard is found from its policy alone, and each repaired twin is proved") {
  int cases = 0;
  std::vector<std::filesystem::path> folders = list_folder(corpus_path("hazards"));
  folders.append_range(list_folder(corpus_path("loops")));
  for (const std::filesystem::path& folder : folders) {
    if (!std::filesystem::is_directory(folder)) continue;
    const Value expected = parse_json(contents_of(folder / "expect.json")).value();
    const Check check = parse_spelling<Check>(expected["check"].text()).value();
    INFO(folder);
    const Verified verified("", contents_of(folder / "policy.yaml"),
                            {.checks = {check}, .timing = verifier::Timing::Instant, .only_samples = true});
    CHECK(spell(verified.result(check, expected["subject"].text()).verdict()) == expected["verdict"].text());
    ++cases;
  }
  CHECK(cases >= 76);
}

}  // namespace
}  // namespace kueuec::testing
