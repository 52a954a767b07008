#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "compiler/base/yaml.h"
#include "tests/compiler/loaded.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

std::string flavor(std::string_view name, std::string_view spec = "") {
  return kueue("ResourceFlavor", name, spec);
}

std::string namespace_with(const std::string& labels) {
  return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {" + labels + "}}}\n";
}

}  // namespace

TEST_CASE("Lists are opened, and a typed one lends its type to its items") {
  const Loaded loaded = load(R"(
apiVersion: v1
items:
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: c, uid: "1"}, status: {}}
- {apiVersion: v1, kind: NamespaceList, items: [{metadata: {name: team}}]}
kind: List
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueueList, items: [{metadata: {name: q}, spec: {cohort: c}}]}
---
{apiVersion: v1, kind: List, items: []}
---
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: d}}
)");
  CHECK(loaded.messages().empty());
  CHECK(names_of(loaded.policy().cohorts) == "c d");
  CHECK(names_of(loaded.policy().namespaces) == "team");
  CHECK(loaded.policy().queues.at(0).parent.value().value == "c");
}

TEST_CASE("a Configuration is found in the strings of other documents") {
  const std::string text = R"(|
      apiVersion: config.kueue.x-k8s.io/v1beta1
      kind: "Configuration"
      fairSharing: {enable: true}
)";
  for (
      const std::string& manifest :
      {"apiVersion: v1\nkind: ConfigMap\ndata:\n  config.yaml: " + text, "managerConfig:\n  text: " + text,
       "apiVersion: example.com/v1\nkind: Release\nspec:\n  values: |\n    text: " + text,
       std::string(
           R"(data: '{"apiVersion": "config.kueue.x-k8s.io/v1beta1", "kind": "Configuration", "fairSharing": {"enable": true}}')")}) {
    INFO(manifest);
    const Loaded loaded = load(manifest);
    CHECK(loaded.messages().empty());
    CHECK(loaded.policy().configuration().fair_strategies.size() == 2);
  }
}

TEST_CASE("no Kueue object in a string is passed over in silence") {
  const std::string configuration = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n";
  const auto codes = [](const std::string& text) { return load("data: " + to_json(text)).codes(); };
  CHECK(codes("apiVersion: config.keue.x-k8s.io/v1beta2\nkind: Configuration\n") == "error[unknown-version]");
  CHECK(codes(configuration + flavor("f")) == "warning[unsupported]");
  CHECK(codes("cat <<END\n" + configuration + "END\n") == "warning[unsupported]");
  CHECK(load("patches: [" + to_json(configuration) + "]").codes() == "warning[unsupported]");
}

TEST_CASE("documents that are not ours are passed over in silence") {
  const Loaded loaded = load(flavor("f") + R"(---
{apiVersion: network.example.com/v1, kind: Topology, metadata: {name: Not_Ours}}
---
{apiVersion: bus.example.com/v1, kind: Namespace, metadata: {name: topics}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, ownerReferences: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: unqueued}, spec: {parallelism: many}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [kueue.x-k8s.io]}]}
---
{replicas: 2, image: {repository: kueue}, kind: 3, items: 4}
---
{name: a scenario, objects: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: c}}], steps: []}
)");
  CHECK(loaded.messages().empty());
  CHECK(loaded.emitted().size() == 1);
  CHECK(loaded.policy().namespaces.empty());
  CHECK(loaded.policy().samples.empty());
}

TEST_CASE("no slip in a type hides an object") {
  for (const std::string type :
       {"apiVersion: keue.x-k8s.io/v1beta2, kind: Cohort", "apiVersion: kueue.k8s.io/v1beta2, kind: Topology",
        "apiVersion: example.com/v1, kind: LocalQueue", "apiversion: kueue.x-k8s.io/v1beta2, kind: Cohort",
        "apiVersion: kueue.x-k8s.io/v1beta2, Kind: Cohort",
        "apiVersion: kueue.x-k8s.io/v1beta2, kind: clusterqueue", "apiVersion: kueue.x-k8s.io, kind: Cohort",
        "apiVersion: kueue.x-k8s.io/v1, kind: Workload",
        "apiVersion: config.keue.x-k8s.io/v1beta2, kind: Configuration", "apiVersion: v1, kind: namespace",
        "apiVersion: v1, kind: PriorityClass", "kind: LimitRange", "apiVersion: v1, kind: List, item: []",
        "apiVersion: v1, kind: List, items: {}", "apiVersion: v1, kind: list, items: []",
        "apiversion: config.kueue.x-k8s.io/v1beta2, kind: Configuration"}) {
    INFO(type);
    CHECK_FALSE(load("{" + type + ", metadata: {name: x}}").result);
  }
}

TEST_CASE("a folder is read with all that is below it, and each file once") {
  const Scratch scratch;
  const std::string named = scratch.write("repo/a.yaml", flavor("a"));
  scratch.write("repo/deep/er/b.YML", flavor("b"));
  scratch.write(
      "repo/c.json",
      R"({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "c"}})");
  scratch.write("repo/d.kq", "flavor d\n");
  scratch.write("elsewhere/e.yaml", flavor("e"));
  scratch.write("repo/.git/hidden.yaml", flavor("hidden"));
  scratch.write("repo/kustomization.md", "a: b: c");
  scratch.write("repo/templates/_helpers.tpl", "{{ define }}");
  std::filesystem::create_directory_symlink("../elsewhere", scratch.path() / "repo/link");
  std::filesystem::create_directory_symlink("..", scratch.path() / "repo/deep/loop");
  const Loaded loaded = load_paths({named, scratch.path() / "repo", scratch.path() / "repo/./d.kq"});
  CHECK(loaded.messages().empty());
  CHECK(names_of(loaded.policy().flavors) == "a b c d e");
}

TEST_CASE("an unrelated template is a warning in a folder, and an error when it is named") {
  const Scratch scratch;
  scratch.write("flavor.yaml", flavor("f"));
  const std::string chart =
      scratch.write("chart.yaml", "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Name }}\n");
  CHECK(load_paths({scratch.path()}).codes() == "warning[unrendered-template]");
  CHECK(load_paths({scratch.path(), chart}).codes() == "error[unrendered-template]");
}

TEST_CASE("an object may be repeated, but not changed") {
  CHECK(names_of(load(flavor("f") + kueue("ResourceFlavor", "f", "", "v1beta1")).policy().flavors) == "f");
  CHECK(load(flavor("f") + flavor("f", "nodeLabels: {a: b}")).codes() == "error[duplicate]");
  CHECK(load(flavor("x") + kueue("Cohort", "x") + kueue("ClusterQueue", "x")).emitted().size() == 3);
}

TEST_CASE("the labels of a repeated namespace are joined, whatever their order") {
  const std::string first = namespace_with("a: x, tier: gold");
  const std::string second = namespace_with("b: x, tier: silver");
  for (const std::string& manifests : {first + second, second + first}) {
    const Loaded loaded = load(manifests);
    CHECK(loaded.codes() == "warning[conflict]");
    CHECK(loaded.policy().namespaces.at(0).meta.labels == Labels{{"a", "x"}, {"b", "x"}, {"tier", "gold"}});
  }
}

TEST_CASE("context can be named, is not emitted, and yields to the input") {
  const Scratch scratch;
  scratch.write("shared/flavors.yaml",
                flavor("shared") + flavor("own", "nodeLabels: {old: label}") + namespace_with("old: label"));
  scratch.write("team/flavor.yaml", flavor("own") + namespace_with(""));
  scratch.write("team/queue.kq", "queue q { quota shared { cpu = 1 } }\n");
  const std::string all = scratch.path();
  for (const auto& [input, context] : {std::pair(all + "/team", all + "/shared"),
                                       std::pair(all + "/team", all), std::pair(all, all + "/shared")}) {
    INFO(input << " with " << context);
    const Loaded loaded = load_paths({input}, {context});
    CHECK(names_of(loaded.policy().flavors) == "own shared");
    CHECK(loaded.policy().namespaces.at(0).meta.labels.empty());
    const std::vector<Value> objects = loaded.emitted();
    CHECK(objects.size() == 2);
    CHECK_FALSE(to_yaml(objects).contains("old"));
  }
  const std::string other = scratch.write("other.yaml", flavor("shared", "nodeLabels: {a: b}"));
  CHECK(load_paths({all + "/team"}, {all + "/shared", other}).codes() == "warning[duplicate]");
}

}  // namespace kueuec::testing
