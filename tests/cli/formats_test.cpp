#include <llvm/ADT/StringRef.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view hostile = R"(flavor f
queue a { namespaces = ["a"]; quota f { cpu = 4 }; reject "<b>&\n::error::@all [x](https://e.example) {0} 100%" }
workload w in a { requests = { cpu: 1 } }
)";

TEST_CASE_METHOD(Folder, "every format has the same findings and the same exit status") {
  for (const std::string format : {"text", "json", "sarif", "github", "junit", "markdown"}) {
    const Finished verified = run("kueuec verify . -o report.out --format " + format);
    const std::string report = contents_of(path() / "report.out");
    INFO(format);
    CHECK(verified.status == 1);
    CHECK(report.contains("can admit more cpu than the 6"));
    CHECK(report.contains("lends quota that it cannot take back"));
  }
}

TEST_CASE_METHOD(Folder, "SARIF places each finding, and carries its fix") {
  REQUIRE(run("mv policy.kq 'my policy#1.kq'").status == 0);
  const Value log = json_of("kueuec verify . --format sarif");
  CHECK(log["version"] == "2.1.0");
  const Value& sarif = log["runs"].items().front();
  CHECK(sarif["invocations"].items().front()["executionSuccessful"].is_true());
  for (const Value& result : sarif["results"].items()) {
    CHECK(sarif["tool"]["driver"]["rules"].items()[result["ruleIndex"].integer().value()]["id"] ==
          result["ruleId"]);
    CHECK(result["locations"].items().size() == 1);
  }
  const Value& first = sarif["results"].items().front();
  CHECK(first["level"] == "error");
  CHECK(first["partialFingerprints"]["finding/v1"] == "over-commit flavor f");
  const Value& place = first["locations"].items().front()["physicalLocation"];
  CHECK(place["artifactLocation"]["uri"] == "my%20policy%231.kq");
  CHECK(place["region"] ==
        parse_json(R"({"startLine": 3, "startColumn": 49, "endLine": 3, "endColumn": 50})").value());
  CHECK_FALSE(first["fixes"].items().front()["artifactChanges"].items().empty());
}

TEST_CASE_METHOD(Folder, "one cause is one result in SARIF, and one rule is one error") {
  CHECK(json_of("kueuec verify policy.kq --format sarif")["runs"].items().front()["results"].items().size() ==
        1);
  write("more.kq", "extend cohort c { protect when victim.running < 10m }");
  const std::string messages = run("kueuec compile policy.kq more.kq --emit kueue --no-verify").messages;
  CHECK(messages.contains("which queue `a` uses (and 1 other queue)"));
  CHECK(messages.contains("the nearest that it has is"));
  CHECK_FALSE(messages.contains("queue `b`"));
}

TEST_CASE_METHOD(Folder, "a mistake in the input reaches the CI system too") {
  write("a,b.kq", "flavor g { labels = { x: \"\xF0\x9F\x98\x80\" }; lables = 1 }\n");
  const Finished annotated = run("kueuec verify . --format github");
  CHECK(annotated.status == 2);
  CHECK(annotated.output.starts_with(
      "::error file=a%2Cb.kq,line=1,col=34,endColumn=39,title=kueuec unknown-field::"));
  CHECK(annotated.output.contains("%0Ahelp: did you mean `labels`?"));
  CHECK(json_of("kueuec verify . --format sarif")["runs"]
            .items()
            .front()["invocations"]
            .items()
            .front()["executionSuccessful"] == false);
  CHECK(run("kueuec verify . --format junit")
            .output.contains(R"(<testsuite name="input" tests="1" failures="0" errors="1")"));
  CHECK(run("kueuec verify . --format markdown").output.starts_with("### kueuec verify: 1 error\n"));
  CHECK(run("kueuec verify . --format json").output.empty());
}

TEST_CASE_METHOD(Folder, "JUnit fails just what fails the run") {
  const auto failures = [&](const std::string& options) {
    return llvm::StringRef(run("kueuec verify . --format junit " + options).output).count("<failure ");
  };
  CHECK(failures("") == 1);
  CHECK(failures("--fail-on never") == 0);
  CHECK(failures("--check guarantee") == 2);
  CHECK(run("kueuec verify . --format junit")
            .output.contains(
                R"(<testcase classname="kueuec.never-admitted" name="queue a" file="policy.kq" line="3"/>)"));
}

TEST_CASE_METHOD(Folder, "a user's text stays text in every format") {
  write("policy.kq", hostile);
  const std::string annotations = run("kueuec verify policy.kq --format github").output;
  CHECK(annotations.contains("100%25"));
  CHECK_FALSE(annotations.contains("\n::error::"));
  const std::string junit = run("kueuec verify policy.kq --format junit").output;
  CHECK(junit.contains("&lt;b&gt;&amp;"));
  CHECK_FALSE(junit.contains("<b>"));
  CHECK(run("kueuec verify policy.kq --format markdown")
            .output.contains(R"(\<b\>\&\\x0a::error::@&#8203;all \[x\](https:&#8203;//e.example))"));
  CHECK(run("kueuec verify policy.kq --format sarif").output.contains(R"(\\[x\\](https://e.example) {{0}})"));
}

TEST_CASE_METHOD(Folder, "Markdown fits a comment, however much there is to say") {
  write("policy.kq", R"(flavor f
    for i in range(300) { queue "a-queue-with-a-long-name-${i}" { quota f { cpu = 1 + i } } })");
  for (const char* command :
       {"kueuec verify policy.kq --format markdown", "kueuec diff nodes.kq policy.kq --format markdown"}) {
    const std::string markdown = run(command).output;
    CHECK(markdown.size() < 65'536);
    CHECK(markdown.contains("Not shown: "));
  }
}

}  // namespace
}  // namespace kueuec::testing
