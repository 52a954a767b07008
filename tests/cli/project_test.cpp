// The project file.

#include "tests/cli/repository.h"

namespace kueuec::testing {
namespace {

struct Project : Repository {
  Project() { write("kueuec.yaml", contents_of(source_path("tests/cli/project-1.yaml"))); }
};

TEST_CASE_METHOD(Project, "verify needs no flag, and checks each cluster against its own nodes") {
  const Finished verified = run("kueuec verify");
  CHECK(verified.status == 0);
  CHECK(verified.output.contains("Kueue 0.20"));
  write("inventory/east.kq", "nodes n { allocatable = { cpu: 7 } }\n");
  CHECK(errors_of("kueuec verify") == "east:over-commit@base/queues.yaml");
  CHECK(errors_of("cd overlays && kueuec verify") == "east:over-commit@../base/queues.yaml");
  CHECK(run("kueuec verify --cluster west").status == 0);
}

TEST_CASE_METHOD(Project, "a baseline is kept for each cluster") {
  write("inventory/east.kq", "nodes n { allocatable = { cpu: 7 } }\n");
  REQUIRE(
      run("kueuec verify --write-baseline known.yaml && echo 'baseline: known.yaml' >>kueuec.yaml").status ==
      0);
  CHECK(run("kueuec verify").status == 0);
  write("inventory/west.kq", "nodes n { allocatable = { cpu: 7 } }\n");
  CHECK(run("kueuec verify").status == 1);
}

TEST_CASE_METHOD(Project, "diff compares each cluster with itself") {
  commit();
  CHECK(json_of("kueuec diff HEAD --format json")["changesBehaviour"] == false);
  write("overlays/west/more.yaml", queue("160"));
  CHECK(run("kueuec diff HEAD").status == 1);
  CHECK(run("kueuec diff HEAD --cluster east").status == 0);
  const Value diff = json_of("kueuec diff HEAD --cluster west --format json");
  CHECK(diff["capacities"].items().front()["after"] ==
        Value::object({{"allocatable", "16"}, {"quota", "160"}}));
}

TEST_CASE_METHOD(Repository, "without a project file, verify prints one that works") {
  REQUIRE(run("git init -q .").status == 0);
  CHECK(run("kueuec verify >kueuec.yaml").status == 2);
  CHECK(contents_of(path() / "kueuec.yaml").contains("inventory/west.kq"));
  CHECK(run("kueuec verify").status == 0);
}

TEST_CASE_METHOD(Repository, "a wrong project file is refused, with its line") {
  for (const auto& [text, message] : std::to_array<std::pair<std::string_view, std::string_view>>({
           {"path: [base]", "has no field `path`"},
           {"paths: [absent]", "`absent` does not exist"},
           {"paths: [..]", "leads out of the project's folder"},
           {"{kueuecProject: 2, paths: [base]}", "of a format that this release does not read"},
           {"{paths: [base], kueueVersion: '0.9'}", "from 0.14 to 0.20"},
           {"clusters: [{name: a, paths: [base]}, {name: a, paths: [base]}]", "that of an earlier cluster"},
           {"clusters: [{name: a}]", "this cluster has no `paths`"},
       })) {
    write("kueuec.yaml", text);
    const Finished refused = run("kueuec verify");
    CAPTURE(text, refused.messages);
    CHECK(refused.status == 2);
    CHECK(refused.messages.contains(message));
    CHECK(refused.messages.contains("kueuec.yaml:1"));
  }
}

}  // namespace
}  // namespace kueuec::testing
