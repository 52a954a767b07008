#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

TEST_CASE_METHOD(Folder, "the bundle runs wherever it is moved, with an empty environment") {
  if (!std::filesystem::exists(KUEUEC_PREFIX "/conda-meta")) SKIP("only a build by `./dev` can be bundled");
  const Finished bundled = run(fmt::format("{} $(command -v kueuec) '{}' $PWD/made && mv made 'moved here'",
                                           source_path("scripts/bundle.sh").string(), KUEUEC_PREFIX));
  INFO(bundled.messages);
  REQUIRE(bundled.status == 0);
  const std::string libraries = run("env -i $(command -v ldd) 'moved here/bin/kueuec'").output;
  CHECK(libraries.contains("moved here/bin/../lib/libz3"));
  CHECK_FALSE(libraries.contains(KUEUEC_PREFIX));
  CHECK(contents_of(path() / "moved here/share/licenses/README").contains("libz3"));
  // The example imports from the standard library.
  for (const char* command : {"verify", "compile -o table", "simulate --jobs 100"}) {
    INFO(command);
    CHECK(
        run(fmt::format(
                "env -i 'moved here/bin/kueuec' {} 'moved here/share/kueuec/examples/gpu-platform/policy.kq'",
                command))
            .status == 0);
  }
}

TEST_CASE_METHOD(Folder, "the action annotates, writes a summary, and fails for an unsafe roll-out") {
  const Scratch runner;
  const auto review = [&](std::string_view inputs) {
    return run(
        fmt::format("RUNNER_TEMP={0} GITHUB_OUTPUT={0}/output GITHUB_STEP_SUMMARY={0}/summary {1} {2} review",
                    runner.path().string(), inputs, source_path("scripts/action.sh").string()));
  };
  const Finished failed = review("INPUT_SARIF=found.sarif");
  CHECK(failed.status == 1);
  CHECK(failed.output.starts_with("::error file=policy.kq"));
  CHECK(contents_of(path() / "found.sarif").contains("over-commit"));
  CHECK(contents_of(runner.path() / "summary").starts_with("### kueuec verify: 1 error"));

  const auto share = [&](int a, int b) {
    write("policy.kq", fmt::format("flavor f\nqueue a {{ namespaces = all; quota f {{ cpu = {} }} }}\nqueue "
                                   "b {{ namespaces = all; quota f {{ cpu = {} }} }}\n",
                                   a, b));
    commit();
  };
  share(4, 2);
  share(2, 4);
  CHECK(review("INPUT_PATHS=$'policy.kq\\nnodes.kq'").status == 0);
  CHECK(review("INPUT_PATHS='policy.kq nodes.kq' INPUT_BASE=HEAD~1").status == 1);
  CHECK(contents_of(runner.path() / "kueuec-summary.md").contains("**rolling out is unsafe**"));
  CHECK(review("INPUT_BASE=HEAD~1 INPUT_ARGS='--fail-on never'").status == 0);

  write("policy.kq", "queue {");
  commit();
  share(2, 4);
  const Finished uncompared = review("INPUT_BASE=HEAD~1");
  CHECK(uncompared.status == 2);
  CHECK(uncompared.output.contains("::error title=kueuec diff::"));
  CHECK(review("INPUT_BASE=").status == 0);
}

TEST_CASE_METHOD(Folder, "`dev` runs no installer whose checksum is wrong") {
  // It has all that `dev` needs but an installer, and a `curl` that brings an impostor.
  write("bin/curl",
        "#!/bin/sh\nwhile [ $1 != -o ]; do shift; done\nprintf '#!/bin/sh\\n: >ran\\n' >$2\necho $3 >url\n");
  const Finished installed = run(fmt::format(
      "chmod +x bin/curl; for tool in bash chmod cut dirname flock grep mkdir mv rm sed sha256sum uname; do "
      "ln -s $(command -v $tool) bin; done; PATH=$PWD/bin KUEUEC_CACHE=$PWD/cache {} exec true",
      source_path("dev").string()));
  CHECK(installed.status == 1);
  CHECK(installed.messages.contains("wrong checksum"));
  CHECK_FALSE(std::filesystem::exists(path() / "ran"));
  CHECK_FALSE(contents_of(path() / "url").contains("latest"));
}

TEST_CASE_METHOD(Folder, "the hook runs the kueuec on PATH") {
  CHECK(run(source_path("scripts/hook.sh").string() + " verify .").status == 1);
  CHECK(run(source_path("scripts/hook.sh").string() + " verify policy.kq").status == 0);
}

}  // namespace
}  // namespace kueuec::testing
