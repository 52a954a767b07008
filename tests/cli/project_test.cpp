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

TEST_CASE_METHOD(Project, "diff finds the project from below, and follows a cluster that is renamed") {
  commit();
  write("overlays/west/more.yaml", queue("160"));
  CHECK(run("cd overlays/east && kueuec diff HEAD").status == 1);
  REQUIRE(run("sed -i 's/name: west/name: pacific/' kueuec.yaml").status == 0);
  for (const char* options : {"", "--cluster pacific"})
    CHECK(run(fmt::format("kueuec diff HEAD {}", options)).output.contains("16 -> 160"));
}

TEST_CASE_METHOD(Project, "nothing leaves the checks in silence") {
  commit();
  write("inventory/east.kq", "");
  CHECK(run("kueuec diff HEAD")
            .messages.contains("`inventory/east.kq` is listed under `nodes`, and holds no node"));
  REQUIRE(run("git checkout -q . && sed -i '/name: west/,$d' kueuec.yaml").status == 0);
  const Finished compared = run("kueuec diff HEAD");
  CHECK(compared.messages.contains("has the overlay `overlays/west`, so it is not checked"));
  CHECK(compared.output.contains("nothing checks it any more"));
  CHECK_FALSE(compared.output.contains("rolling out is safe"));
}

TEST_CASE_METHOD(Project,
                 "one cluster's baseline is written beside the others', and its fix says whom it is for") {
  for (const char* name : {"inventory/east.kq", "inventory/west.kq"})
    write(name, "nodes n { allocatable = { cpu: 7 } }\n");
  CHECK(run("kueuec verify --cluster east").output.contains("this is verified for `east` only"));
  REQUIRE(run("for c in east west; do kueuec verify --cluster $c --write-baseline known.yaml; done").status ==
          0);
  CHECK(run("kueuec verify --baseline known.yaml").status == 0);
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
