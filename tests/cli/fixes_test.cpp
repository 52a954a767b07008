// From end to end: the edits in the JSON report are made to the files, and the verdict must then be `proved`.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/spelling.h"
#include "tests/cli/folder.h"
#include "tests/support/shell.h"
#include "tests/verifier/generator.h"

namespace kueuec::testing {
namespace {

using Files = std::map<std::string, std::string>;

Value verify(const Files& files, std::string_view options) {
  const Scratch scratch;
  std::string names;
  for (const auto& [name, text] : files) {
    scratch.write(name, text);
    names += ' ' + name;
  }
  const Finished finished =
      shell(scratch.path(), fmt::format("kueuec verify --format json {}{}", options, names));
  INFO(finished.messages);
  REQUIRE(finished.status != 2);
  return parse_json(finished.output).value()["results"];
}

std::size_t offset_in(std::string_view text, const Value& line, const Value& column) {
  std::size_t start = 0;
  for (std::int64_t number = 1; number < line.integer().value(); ++number) start = text.find('\n', start) + 1;
  return start + column.integer().value() - 1;
}

Files with_edits(Files files, const Value& edits) {
  for (const Value& edit : edits.items() | std::views::reverse) {
    std::string& text = files.at(std::string(edit["file"].text()));
    const std::size_t begin = offset_in(text, edit["line"], edit["column"]);
    text.replace(begin, offset_in(text, edit["endLine"], edit["endColumn"]) - begin, edit["text"].text());
  }
  return files;
}

const Value& result_like(const Value& wanted, const Value& among) {
  const auto found = std::ranges::find_if(among.items(), [&](const Value& result) {
    return result["check"] == wanted["check"] && result["subject"] == wanted["subject"];
  });
  REQUIRE(found != among.items().end());
  return *found;
}

/// Also that nothing else is lost, unless the fix says so.
void check_fix(const Files& files, std::string_view options, const Value& results, const Value& result) {
  const Files edited = with_edits(files, result["edits"]);
  INFO(result["message"].text() << '\n' << result["fix"].text() << '\n' << edited.rbegin()->second);
  const Value after = verify(edited, options);
  // What a queue does not cover is a subject only while it is at fault.
  if (result["check"] == "never-admitted" && result["subjectKind"] == "resource") {
    CHECK(std::ranges::none_of(after.items(), [&](const Value& other) {
      return other["check"] == result["check"] && other["subject"] == result["subject"];
    }));
  } else {
    CHECK(result_like(result, after)["verdict"].text() == "proved");
  }
  for (const Value& other : after.items()) {
    const bool was_proved = std::ranges::any_of(results.items(), [&](const Value& before) {
      return before["check"] == other["check"] && before["subject"] == other["subject"] &&
             before["aspect"] == other["aspect"] && before["verdict"].text() == "proved";
    });
    const bool is_note = other["verdict"].text() == "violated" && other["level"].text() == "note";
    if (!was_proved || other["verdict"].text() == "proved" || is_note ||
        std::ranges::contains(spelled_as("unused", "priority-inversion", "keeps-quota"),
                              other["check"].text()))
      continue;
    CHECK(result["trade"].is_true());
    CHECK(result["fix"].text().contains(fmt::format("{} is no longer proved", other["check"].text())));
  }
}

TEST_CASE_METHOD(Folder, "a fix spares `keeps-quota` only if that is asserted") {
  REQUIRE(run("sed -i '/queue a/s/4; memory = 1Gi/4 borrow 0; memory = 1Gi borrow 0/' policy.kq").status ==
          0);
  CHECK(run("kueuec verify policy.kq").output.contains("reclaim quota from borrowers"));
  write("kept.kq", "assert keeps-quota(all)\n");
  CHECK(run("kueuec verify policy.kq kept.kq").output.contains("limit to 0"));
}

TEST_CASE("the edits for each hazard and each loop make it proved") {
  std::vector<std::filesystem::path> folders = list_folder(corpus_path("hazards"));
  folders.append_range(list_folder(corpus_path("loops")));
  int mended = 0;
  for (const std::filesystem::path& folder : folders) {
    if (!std::filesystem::exists(folder / "witness.json")) continue;
    INFO(folder);
    const Value expected = parse_json(contents_of(folder / "expect.json")).value();
    const Files files = {{"policy.yaml", contents_of(folder / "policy.yaml")}};
    const std::string options = fmt::format("--only-samples --check {}", expected["check"].text());
    const Value results = verify(files, options);
    check_fix(files, options, results, result_like(expected, results));
    ++mended;
  }
  CHECK(mended >= 55);
}

TEST_CASE("`fix` ends with each hazard's check proved") {
  int mended = 0;
  for (const std::filesystem::path& folder : list_folder(corpus_path("hazards"))) {
    if (!std::filesystem::exists(folder / "witness.json")) continue;
    INFO(folder);
    const Value expected = parse_json(contents_of(folder / "expect.json")).value();
    const Scratch scratch;
    scratch.write("policy.yaml", contents_of(folder / "policy.yaml"));
    shell(scratch.path(), "kueuec fix . --apply --only-samples --accept-trades");
    const Value results = verify({{"policy.yaml", contents_of(scratch.path() / "policy.yaml")}},
                                 fmt::format("--only-samples --check {}", expected["check"].text()));
    CHECK(result_like(expected, results)["verdict"].text() == "proved");
    ++mended;
  }
  CHECK(mended >= 21);
}

TEST_CASE("the edits for generated policies make them proved") {
  int mended = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    INFO("seed " << seed);
    const GeneratedPolicy generated = generate_policy(seed);
    const Files files = {{"configuration.yaml", generated.configuration}, {"policy.kq", generated.source}};
    const Value results = verify(files, "");
    std::set<std::string_view> checked;
    for (const Value& result : results.items()) {
      if (result["edits"].is_null() || !checked.insert(result["fix"].text()).second) continue;
      check_fix(files, "", results, result);
      ++mended;
    }
  }
  CHECK(mended >= 5);
}

}  // namespace
}  // namespace kueuec::testing
