// The ways to deploy: `kueuec install`, the Helm chart, and the image.

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/yaml.h"
#include "tests/controller/installation.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("the chart and `install` give the same objects") {
  const Scratch scratch;
  std::vector<std::string> arguments;
  std::string values;
  SECTION("by default") { values = "--namespace kueue-system"; }
  SECTION("with every option") {
    const std::string file = scratch.write("config.yaml",
                                           "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
                                           "leaderElection: {resourceName: other} # {{ .text }}\n"
                                           "managedJobsNamespaceSelector: {matchLabels: {a: b}, "
                                           "matchExpressions: [{key: c, operator: Exists}]}\n");
    arguments = {"--namespace=123",        "--image=a.test/b:1", "--replicas=3",
                 "--table-configmap=true", "--verify-changes",   "--visibility",
                 "--service-monitor",      "--config",           file};
    values =
        "--namespace 123 --set "
        "image=a.test/b:1,replicas=3,verifyChanges=true,visibility=true,serviceMonitor=true --set-string "
        "tableConfigMap=true --set-file config=" +
        file;
  }
  SECTION("with every kind of job") {
    const std::string file = scratch.write("config.yaml", configuration_file(every_kind()));
    arguments = {"--config", file};
    values = "--namespace kueue-system --set-file config=" + file;
  }
  SECTION("with a kind that brings Pods with it") {
    const std::string file =
        scratch.write("config.yaml", configuration_file("integrations: {frameworks: [deployment]}"));
    arguments = {"--config", file};
    values = "--namespace kueue-system --set-file config=" + file;
  }
  const Finished helm =
      shell(scratch.path(), fmt::format("helm template any {} --include-crds --kube-version 1.34.0 {}",
                                        source_path("deploy/chart").string(), values));
  INFO(helm.messages);
  REQUIRE(helm.status == 0);
  Sources sources;
  Diagnostics diagnostics;
  const std::vector<Value> rendered = read_yaml(sources, sources.add("helm", helm.output), diagnostics);

  std::vector<Value> printed = printed_installation(arguments);
  // Helm makes the namespace itself.
  CHECK(std::erase_if(printed, [](const Value& object) { return object["kind"] == "Namespace"; }) == 1);
  CHECK(rendered.size() == printed.size());
  for (const Value& object : printed) {
    INFO(to_json(object));
    CHECK(std::ranges::contains(rendered, object));
  }
}

TEST_CASE("`install` refuses what could not work") {
  const Scratch scratch;
  scratch.write(
      "bad.yaml",
      "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nwaitForPodsReady: {timeout: soon}\n");
  for (const auto& [arguments, complaint] :
       {std::pair("--namespace 'a b'", "cannot be the name of a namespace"),
        {"--table-configmap a/b", "without a namespace"},
        {"--webhook-url http://a.test", "https://"},
        {"--config bad.yaml", "bad.yaml:3"}}) {
    const Finished run = shell(scratch.path(), fmt::format("kueuec install {}", arguments));
    CHECK(run.status == 2);
    CHECK(run.output.empty());
    CHECK_THAT(run.messages, ContainsSubstring(complaint));
  }
}

TEST_CASE("the image has every library that the program loads") {
  const Scratch scratch;
  const Finished run = shell(scratch.path(), fmt::format(R"(
    {} {} root
    loader=$(find root -name 'ld-linux*' | head -n 1)
    $loader --inhibit-rpath '' --library-path root/lib --list root/bin/kueuec | grep '=>' | grep -v 'root/lib\|ld-linux'
    $loader --inhibit-rpath '' --library-path root/lib root/bin/kueuec --version)",
                                                         source_path("scripts/image-root.sh").string(),
                                                         program_path("kueuec").string()));
  CHECK(run.output.starts_with("kueuec "));
  CHECK(run.status == 0);
}

}  // namespace
}  // namespace kueuec::testing
