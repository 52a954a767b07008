#include <algorithm>

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

TEST_CASE_METHOD(Folder, "a policy is the same as its table, its manifests and their import") {
  REQUIRE(run("kueuec compile policy.kq -o p.table && kueuec compile policy.kq --emit kueue -o p.yaml && "
              "kueuec import p.yaml -o again.kq")
              .status == 0);
  for (const char* sides :
       {"policy.kq p.table", "p.table p.yaml", "p.yaml again.kq", "- policy.kq <p.yaml"}) {
    const Finished compared = run(fmt::format("kueuec diff {}", sides));
    INFO(sides << compared.messages);
    CHECK(compared.status == 0);
    CHECK(compared.output.starts_with("no change in behaviour\n"));
  }
}

TEST_CASE_METHOD(Folder, "only what is new fails a diff") {
  REQUIRE(run("sed 's/cpu = 4/cpu = 3/' policy.kq >small.kq && sed 's/cpu = 4/cpu = 5/' policy.kq >large.kq")
              .status == 0);
  const Finished worse = run("kueuec diff small.kq policy.kq nodes.kq");
  CHECK(worse.status == 1);
  CHECK(worse.output.contains("error[over-commit]: flavor `f` can admit more cpu"));
  CHECK(run("kueuec diff small.kq policy.kq nodes.kq --fail-on never").status == 0);
  CHECK(run("kueuec diff policy.kq large.kq nodes.kq")
            .output.contains("its quota is now 4 cpu above its nodes, up from 2"));
  CHECK(run("kueuec diff policy.kq large.kq --check starvation")
            .output.contains("rolling out is not checked for over-commit or guarantee"));
  CHECK(run("kueuec diff policy.kq policy.kq <(echo '{apiVersion: v1, kind: Node, metadata: {name: n1}}')")
            .output.starts_with("no change in behaviour"));
  const Finished better = run("kueuec diff policy.kq small.kq --context nodes.kq");
  CHECK(better.status == 0);
  CHECK(better.output.contains("mended (over-commit)"));
}

TEST_CASE_METHOD(Folder,
                 "a queue that stops reclaiming fails a diff, even where its guarantee was violated") {
  write("old.kq", contents_of(path() / "policy.kq") +
                      "extend queue a { preempt borrowers when victim.priority < workload.priority }\n");
  const Finished compared = run("kueuec diff old.kq policy.kq");
  CHECK(compared.status == 1);
  CHECK(compared.output.contains(
      "error[guarantee]: queue `a` can no longer get its 4 cpu back from borrowers"));
  write("meant.kq", "allow guarantee(queue a) because \"it can wait\"\n");
  CHECK(run("kueuec diff old.kq policy.kq meant.kq").status == 0);
}

TEST_CASE_METHOD(Folder, "reclaiming is lost on any flavor, and for samples too") {
  const auto status_with = [&](std::string_view owner, std::string_view more) {
    for (const auto& [file, rule] : {std::pair("old.kq", "preempt borrowers"), {"new.kq", ""}}) {
      write(file, fmt::format(R"(flavor f {{ labels = {{ pool: "f" }} }}
        flavor g {{ labels = {{ pool: "g" }} }}
        cohort c {{
          namespaces = all
          queue owner {{ {}; {} }}
          queue guest {{ quota g {{ cpu = 1 }} }}
        }}
        {})",
                              owner, rule, more));
    }
    return run("kueuec diff old.kq new.kq").status;
  };
  CHECK(status_with("quota f { cpu = 2 borrow 0 }; quota g { cpu = 64 borrow 0 }", "") == 1);
  CHECK(status_with("only samples; quota g { cpu = 8 borrow 0 }",
                    "workload w in owner { requests = { cpu: 8 } }") == 1);
}

TEST_CASE_METHOD(Folder, "nodes that are tainted or gone are no longer there for the quota") {
  const auto compare = [&](std::string_view before, std::string_view after) {
    write("old.kq", before);
    write("new.kq", after);
    return run("kueuec diff old.kq new.kq policy.kq");
  };
  const std::string first = "nodes m { allocatable = { cpu: 3 } }\n";
  CHECK(compare(first + "nodes n { allocatable = { cpu: 3 } }",
                first + R"(nodes n { allocatable = { cpu: 3 }; taints = ["old:NoSchedule"] })")
            .output.contains("now 5 cpu above its nodes, up from 2"));
  CHECK(compare("nodes n { allocatable = { cpu: 8, memory: 2Gi } }",
                "nodes n { allocatable = { memory: 2Gi } }")
            .output.contains("error[over-commit]: flavor `f` loses all its nodes with cpu"));
  CHECK(
      compare("nodes n { allocatable = { cpu: 8 } }", "").output.contains("only the earlier policy has any"));
}

TEST_CASE_METHOD(Folder, "a change is not called safe where a check is violated anyway") {
  REQUIRE(run("sed 's/cpu = 4/cpu = 3/' policy.kq >small.kq").status == 0);
  CHECK(run("kueuec diff policy.kq small.kq").output.contains("rolling out is not proved safe"));
}

TEST_CASE_METHOD(Folder, "fewer nodes are shown against the quota") {
  write("old.kq", "nodes n { count = 2; allocatable = { cpu: 4 } }\n");
  write("new.kq", "nodes n { count = 1; allocatable = { cpu: 4 } }\n");
  CHECK(run("kueuec diff old.kq new.kq policy.kq").status == 1);
  const Value capacity =
      json_of("kueuec diff old.kq new.kq policy.kq --format json")["capacities"].items().front();
  CHECK(capacity["before"] == Value::object({{"allocatable", "8"}, {"quota", "8"}}));
  CHECK(capacity["after"] == Value::object({{"allocatable", "4"}, {"quota", "8"}}));
}

TEST_CASE_METHOD(Folder, "a side can be a git revision") {
  REQUIRE(run("mkdir -p clusters/prod shared && mv policy.kq shared && rm nodes.kq && ln -s "
              "../../shared/policy.kq clusters/prod")
              .status == 0);
  commit();
  REQUIRE(run("sed -i '/queue a/s/cpu = 4/cpu = 6/' shared/policy.kq").status == 0);
  for (const char* command :
       {"kueuec diff HEAD .", "kueuec diff HEAD clusters/prod", "cd clusters && kueuec diff HEAD prod",
        "kueuec diff HEAD \"$PWD/shared\"", "cd clusters && kueuec diff HEAD:shared/policy.kq prod"}) {
    INFO(command);
    const Value diff = json_of(fmt::format("{} --format json", command));
    const Value& quota = diff["objects"].items().front()["quotas"].items().front();
    CHECK(quota["before"]["nominal"] == "4");
    CHECK(quota["after"]["nominal"] == "6");
  }
  CHECK(run("git status --short").output == " M shared/policy.kq\n");

  write("other/policy.kq", "flavor g\n");
  commit();
  CHECK(run("kueuec diff HEAD~1 HEAD clusters")
            .output.contains("changed queue `a` at clusters/prod/policy.kq:3"));
  const Finished first = run("kueuec diff HEAD~1 HEAD other");
  CHECK(first.output.contains("added flavor `g`"));
  CHECK(first.messages == "note: `HEAD~1` has no `other`\n");
}

TEST_CASE_METHOD(Folder, "a side that cannot be read is named") {
  write("broken.kq", "queue {\n");
  const Finished broken = run("kueuec diff broken.kq policy.kq");
  CHECK(broken.status == 2);
  CHECK(broken.messages.contains("note: that is in `broken.kq`"));
  CHECK(run("kueuec diff mian policy.kq").messages ==
        "error: `mian` is not a file, a folder or a git revision\n");
  CHECK(run("kueuec diff nodes.kq nodes.kq").messages.contains("error[no-policy]"));
}

TEST_CASE_METHOD(Folder, "a parameter need be on only one side") {
  write("new.kq", "param n: integer\nflavor f\nqueue a { quota f { cpu = n } }\n");
  CHECK(run("kueuec diff policy.kq new.kq --set n=7").output.contains("4 -> 7"));
  CHECK(run("kueuec diff policy.kq new.kq --set n=7 --set m=1").status == 2);
}

TEST_CASE("each hazard is new beside its twin, and mended by it") {
  for (const std::filesystem::path& hazard : list_folder(corpus_path("hazards"))) {
    if (!std::filesystem::exists(hazard / "witness.json")) continue;
    INFO(hazard);
    const Value expected = parse_json(contents_of(hazard / "expect.json")).value();
    const auto is_it = [&](const Value& result) {
      return result["check"] == expected["check"] && result["subject"] == expected["subject"] &&
             result["verdict"] == "violated";
    };
    const auto compare = [&](std::string_view before, std::string_view after) {
      return shell(
          hazard,
          fmt::format("kueuec diff --only-samples --format json {0}{1}/policy.yaml {0}{2}/policy.yaml",
                      hazard.string(), before, after));
    };
    const Finished breaking = compare("-fixed", "");
    const Value worse = parse_json(breaking.output).value();
    const auto finding = std::ranges::find_if(worse["new"].items(), is_it);
    REQUIRE(finding != worse["new"].items().end());
    CHECK_FALSE((*finding)["story"].items().empty());
    const bool has_error = std::ranges::any_of(
        worse["new"].items(), [](const Value& result) { return result["level"] == "error"; });
    CHECK(breaking.status == (has_error ? 1 : 0));

    const Finished mending = compare("", "-fixed");
    CHECK(mending.status == 0);
    CHECK(std::ranges::any_of(parse_json(mending.output).value()["mended"].items(), [&](const Value& relief) {
      return is_it(relief["before"]) && relief["after"]["verdict"] == "proved";
    }));
  }
}

}  // namespace
}  // namespace kueuec::testing
