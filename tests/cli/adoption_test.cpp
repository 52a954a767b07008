#include <algorithm>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

TEST_CASE_METHOD(Folder, "the level that fails a run, and that of each check, can be chosen") {
  CHECK(run("kueuec verify policy.kq").status == 0);
  CHECK(run("kueuec verify policy.kq --fail-on warning").status == 1);
  CHECK(run("kueuec compile policy.kq --fail-on warning").status == 1);
  CHECK(run("kueuec verify policy.kq --level guarantee=error").status == 1);
  CHECK(run("kueuec verify . --fail-on never").status == 0);
  const Finished lowered = run("kueuec verify . --level over-commit=warning --level guarantee=off");
  CHECK(lowered.status == 0);
  CHECK(lowered.output.contains("warning[over-commit]"));
  CHECK_FALSE(lowered.output.contains("guarantee"));
  CHECK(run("kueuec verify . --level guarantee=fatal").status == 2);

  write("claims.kq", "assert guarantee(queue a)\n");
  CHECK(run("kueuec verify policy.kq claims.kq --level guarantee=off").status == 1);
}

TEST_CASE_METHOD(Folder, "a baseline lets old findings pass, and no new one") {
  REQUIRE(run("kueuec verify . --write-baseline known.yaml").status == 0);
  const std::string verify = "kueuec verify . --baseline known.yaml --fail-on note";
  REQUIRE(run("sed -i '1i # Every line moves.' policy.kq").status == 0);
  const Finished known = run(verify);
  CHECK(known.status == 0);
  CHECK(known.output.contains("over-commit: 1 in the baseline"));
  CHECK_FALSE(known.output.contains("error["));
  CHECK(run("kueuec compile . --baseline known.yaml -o table").status == 0);
  CHECK(run(verify + " --level guarantee=error").status == 1);

  write("more.kq", "queue closed { quota f { cpu = 1 } }\n");
  const Finished worse = run(verify);
  CHECK(worse.status == 1);
  CHECK(worse.output.starts_with("error[never-admitted]"));

  REQUIRE(run("rm more.kq && sed -i 's/cpu: 6/cpu: 8/' nodes.kq").status == 0);
  CHECK(run(verify).output.contains("note: the baseline has 1 finding that no longer occurs"));
}

TEST_CASE_METHOD(Folder, "a baseline has one entry for each cause") {
  write(".known.yaml", contents_of(source_path("tests/cli/baseline-2.yaml")));
  CHECK(run("kueuec verify . --baseline .known.yaml --fail-on warning").status == 0);
  CHECK(run("kueuec verify . --write-baseline .new.yaml >/dev/null; grep -c 'check: guarantee' .new.yaml")
            .output == "1\n");
  CHECK(run("sed '/- b/d' .known.yaml | kueuec verify . --baseline - --fail-on warning").status == 1);
}

TEST_CASE_METHOD(Folder, "a baseline of the first format is read, and a wrong one refused") {
  write("known.yaml", contents_of(source_path("tests/cli/baseline-1.yaml")));
  CHECK(run("kueuec verify . --baseline known.yaml").status == 0);
  CHECK(run("sed 's/: 1/: 3/' known.yaml | kueuec verify . --baseline -")
            .messages.contains("error[unknown-version]"));
  CHECK(run("sed 's/over-commit/overcommit/' known.yaml | kueuec verify . --baseline -")
            .messages.contains("<stdin>:3"));
  CHECK(run("kueuec verify . --baseline /dev/null").messages.contains("this is not a baseline"));
  CHECK(run("kueuec verify . --baseline absent.yaml").status == 2);
}

constexpr std::string_view flavor_yaml =
    "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata: {name: f}\n";

/// Where the first cause of the first error is.
std::string first_cause(const Value& report) {
  const Value& result = *std::ranges::find(report["results"].items(), "violated",
                                           [](const Value& it) { return it["verdict"].text(); });
  const Value& place = result["causes"].items().front()["location"];
  return std::string(place["file"].text()) + ':' + std::string(place["line"].text());
}

TEST_CASE_METHOD(Folder, "messages about what Helm rendered point at its template") {
  write("charts/quota/Chart.yaml", "apiVersion: v2\nname: another-name\nversion: 1.0.0\n");
  write("charts/quota/values.yaml", "teams: {a: 4, b: 4}\n");
  write("charts/quota/templates/flavor.yaml", flavor_yaml);
  write("charts/quota/templates/queues.yaml", R"({{- range $name, $cpu := .Values.teams }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: {{ $name }}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: f
      resources:
      - name: cpu
        nominalQuota: {{ $cpu }}
{{- end }}
)");
  const std::string render = " nodes.kq --render 'helm template charts/quota'";
  CHECK(first_cause(json_of("kueuec verify --format json --check over-commit" + render)) ==
        "charts/quota/templates/queues.yaml:15");
  CHECK(run("kueuec verify" + render).output.contains("rendered as this"));

  commit();
  write("charts/quota/values.yaml", "teams: {a: 2, b: 4}\n");
  const Finished compared = run("kueuec diff HEAD ." + render);
  CHECK(compared.output.contains("changed queue `a` at charts/quota/templates/queues.yaml:6"));
  CHECK(compared.output.contains("mended (over-commit)"));

  write("charts/quota/values.yaml", "teams: {a: lots}\n");
  CHECK(run("kueuec verify" + render).messages.contains("--> charts/quota/templates/queues.yaml:15"));
}

TEST_CASE_METHOD(Folder, "messages about what Kustomize rendered point at its resource") {
  write("base/kustomization.yaml", "resources: [all.yaml]\n");
  write("base/all.yaml", std::string(flavor_yaml) + R"(---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: f
      resources:
      - {name: cpu, nominalQuota: 4}
)");
  const std::string overlay = R"(resources: [../base]
patches:
- target: {kind: ClusterQueue}
  patch: |
    - {op: replace, path: /spec/resourceGroups/0/flavors/0/resources/0/nominalQuota, value: 9}
)";
  write("prod/kustomization.yaml", overlay + "buildMetadata: [originAnnotations]\n");
  const std::string verify = "kueuec verify nodes.kq --render 'kubectl kustomize prod' --check over-commit";
  CHECK(first_cause(json_of(verify + " --format json")) == "base/all.yaml:15");
  CHECK(run(verify).output.contains("nominalQuota: 9"));

  write("prod/kustomization.yaml", overlay);
  const Finished unmarked = run(verify);
  CHECK(unmarked.status == 1);
  CHECK(unmarked.messages.contains("add `buildMetadata: [originAnnotations]`"));
}

TEST_CASE_METHOD(Folder, "a command that fails to render is bad input") {
  const Finished failed = run("kueuec verify policy.kq --render 'echo why >&2; exit 3'");
  CHECK(failed.status == 2);
  CHECK(failed.messages.starts_with("why\nerror[unreadable-file]: `echo why >&2; exit 3` failed"));
  CHECK(run("kueuec verify").status == 2);
}

}  // namespace
}  // namespace kueuec::testing
