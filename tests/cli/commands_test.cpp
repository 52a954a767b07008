#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "tests/cli/folder.h"
#include "tests/support/golden.h"

namespace kueuec::testing {
namespace {

TEST_CASE("reports read as their golden files say") {
  for (const std::filesystem::path& file : list_folder(source_path("tests/cli/reports"))) {
    check_golden(file, [&](const std::string& input) {
      const Scratch scratch;
      scratch.write(file.filename().string(), input);
      const Finished verified = shell(scratch.path(), "kueuec verify . --verbose");
      CHECK(verified.status == (file.filename().string().starts_with("fail_") ? 1 : 0));
      return verified.messages + verified.output;
    });
  }
}

TEST_CASE_METHOD(Folder, "a policy that replaces its context keeps the rules of its cohorts") {
  write("ruled.kq",
        "flavor f\npriority high = 9\ncohort c {\n  preempt own when victim.priority < high\n  queue a\n  "
        "queue b\n}\n"
        "extend queue a { strategy = StrictFIFO }\n");
  REQUIRE(run("(cat policy.kq; echo 'priority high = 1') >old.kq && kueuec compile old.kq --emit kueue -o "
              "old.yaml")
              .status == 0);
  const std::string alone = run("kueuec compile ruled.kq --no-verify --emit text").output;
  REQUIRE(alone.contains("victim.priority <= 8"));
  for (const char* context : {"old.yaml", "old.kq"})
    CHECK(run(fmt::format("kueuec compile ruled.kq --context {} --no-verify --emit text", context))
              .output.starts_with(alone));
}

TEST_CASE_METHOD(Folder, "the exit status says fine, no, bad input or undecided") {
  CHECK(run("kueuec verify policy.kq").status == 0);
  CHECK(run("kueuec verify --check guarantee policy.kq").status == 1);
  CHECK(run("kueuec verify policy.kq nodes.kq").status == 1);
  CHECK(run("kueuec verify policy.kq --context nodes.kq").status == 1);
  CHECK(run("kueuec verify policy.kq --check over-commit").status == 3);
  CHECK(run("kueuec --help").status == 0);
  for (const char* misuse :
       {"kueuec", "kueuec prove", "kueuec compile", "kueuec verify absent.kq",
        "kueuec verify policy.kq --check nothing", "kueuec compile policy.kq --emit nothing",
        "kueuec verify - </dev/null", "kueuec replay policy.kq"}) {
    INFO(misuse);
    const Finished finished = run(misuse);
    CHECK(finished.status == 2);
    CHECK(finished.output.empty());
    CHECK_FALSE(finished.messages.empty());
  }
}

TEST_CASE_METHOD(Folder, "JSON lists every subject, with a place, a fix and a trace") {
  const Value report = parse_json(run("kueuec verify policy.kq --format json").output).value();
  const std::span<const Value> results = report["results"].items();
  REQUIRE(results.size() == 11);
  CHECK(results[0]["verdict"] == "proved");
  const Value& violation = results[3];
  CHECK(violation["check"] == "guarantee");
  CHECK(violation["subject"] == "a");
  CHECK(violation["subjectKind"] == "queue");
  CHECK(violation["verdict"] == "violated");
  CHECK(violation["level"] == "warning");
  CHECK(violation["location"]["file"] == "policy.kq");
  CHECK(violation["location"]["line"] == 3);
  CHECK(violation["fix"].text().contains("`a`"));
  CHECK_FALSE(violation["edits"].items().empty());
  CHECK(violation["trace"]["steps"].items().size() == 2);
  CHECK(report["assumptions"].items().front().text().starts_with("Kueue v0.19.2"));
}

TEST_CASE_METHOD(Folder, "traces are scenarios that replay") {
  run("kueuec verify . --traces out/traces");
  CHECK(list_folder(path() / "out/traces").size() == 7);
  const Finished replayed = run("kueuec replay out/traces/*");
  CHECK(replayed.status == 0);
  CHECK(replayed.output.contains("guarantee a"));
}

TEST_CASE_METHOD(Folder, "compile verifies first, and leaves the old table alone on an error") {
  REQUIRE(run("kueuec compile policy.kq -o table").status == 0);
  const std::string table = contents_of(path() / "table");
  const Finished refused = run("kueuec compile policy.kq nodes.kq -o table");
  CHECK(refused.status == 1);
  CHECK(refused.messages.contains("error[over-commit]"));
  CHECK(contents_of(path() / "table") == table);

  CHECK(run("kueuec compile policy.kq nodes.kq -o table --no-verify").status == 0);
  CHECK(run("kueuec verify table").output.contains("nodes allocate"));
  CHECK(run("kueuec compile policy.kq -o absent/table").status == 2);
  CHECK(run("kueuec compile policy.kq >/dev/full").status == 2);
}

TEST_CASE_METHOD(Folder, "the Kueue objects of a policy decide as the policy does") {
  const Finished direct = run("kueuec compile policy.kq --emit text");
  CHECK(direct.output.contains("queue a in c"));
  CHECK(run("kueuec compile policy.kq --emit kueue | kueuec compile - --emit text").output == direct.output);
}

}  // namespace
}  // namespace kueuec::testing
