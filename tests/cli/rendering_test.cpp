// Folders that Kustomize or Helm must render.

#include "tests/cli/repository.h"

namespace kueuec::testing {
namespace {

TEST_CASE_METHOD(Repository, "a folder with a kustomization means what Kustomize makes of it") {
  CHECK(run("kueuec verify overlays/east inventory/east.kq").status == 0);
  const Finished patched = run("kueuec verify overlays/west inventory/east.kq");
  CHECK(patched.status == 1);
  CHECK(patched.output.contains("overlays/west/more.yaml:13"));
  CHECK(run("kueuec compile overlays/west --emit kueue").output.contains("nominalQuota: \"16\""));
}

TEST_CASE_METHOD(Repository, "a mistake is shown in the file that has it") {
  write("overlays/west/more.yaml", queue("16x"));
  CHECK(run("kueuec verify overlays/west").messages.contains("--> overlays/west/more.yaml:13"));
  write("base/queues.yaml", queues("8x"));
  CHECK(run("kueuec verify overlays/east").messages.contains("--> base/queues.yaml:13"));
  write("base/queues.yaml", queues("[8"));
  CHECK(run("kueuec verify overlays/east").messages.contains("error[syntax]"));
}

TEST_CASE_METHOD(Repository, "a fix edits the base") {
  write("base/queues.yaml", run("sed 's/^spec:/spec:\\n  cohortName: c/' base/queues.yaml").output);
  write("base/other.yaml", run("sed -n '/^---/q; s/name: team/name: other/; p' base/queues.yaml").output);
  write("base/kustomization.yaml", "resources: [queues.yaml, other.yaml]\n");
  const Finished verified = run("kueuec verify overlays/east");
  CHECK(verified.output.contains("(verified)"));
  CHECK(run("kueuec verify overlays/east --format json | grep -A3 '\"edits\"'")
            .output.contains("\"file\": \"base/"));
}

TEST_CASE_METHOD(Repository, "what cannot be rendered gets no verdict") {
  const Finished bare = run("PATH=/nowhere \"$(command -v kueuec)\" verify overlays/east");
  CHECK(bare.status == 2);
  CHECK(bare.output.empty());
  CHECK(bare.messages.contains("neither `kustomize` nor `kubectl` is installed"));

  write("overlays/east/kustomization.yaml", "resources: [../../base, absent.yaml]\n");
  CHECK(run("kueuec verify overlays/east").status == 2);

  // Without a renderer, so that a fault here could not fetch either.
  write("overlays/east/kustomization.yaml", "resources: [../../base, 'https://example.invalid/more.yaml']\n");
  CHECK(run("PATH=/nowhere \"$(command -v kueuec)\" verify overlays/east")
            .messages.contains("is remote, and was not fetched"));
}

TEST_CASE_METHOD(Repository, "a file that no kustomization lists is not read, and is named") {
  write("base/forgotten.yaml", queue("1"));
  const Finished verified = run("kueuec verify base");
  CHECK(verified.status == 0);
  CHECK(verified.messages.contains("no kustomization lists `base/forgotten.yaml`"));
  write("overlays/east/nodes.json", R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}})");
  CHECK(run("kueuec verify overlays/east")
            .messages.contains("lists `base/forgotten.yaml` and `overlays/east/nodes.json`"));
}

TEST_CASE_METHOD(Repository, "each overlay of a repository is a cluster, with the files that name it") {
  CHECK(errors_of("kueuec verify .").empty());
  write("inventory/west.kq", "nodes n { allocatable = { cpu: 8 } }\n");
  CHECK(errors_of("kueuec verify .").starts_with("west:over-commit@"));
  CHECK(errors_of("kueuec verify . --cluster east").empty());
  CHECK(run("kueuec verify . --cluster north").messages.contains("the input has no cluster `north`"));
  CHECK(run("kueuec compile .").messages.contains("give `--cluster` with"));
}

TEST_CASE_METHOD(Repository, "an overlay that another builds on is a cluster too") {
  write("overlays/west/kustomization.yaml", "resources: [../east]\npatches: [{path: more.yaml}]\n");
  write("inventory/east.kq", "nodes n { allocatable = { cpu: 7 } }\n");
  CHECK(errors_of("kueuec verify .").starts_with("east:over-commit@"));
}

TEST_CASE_METHOD(Repository, "nodes that name no cluster count for none") {
  REQUIRE(run("mv inventory/east.kq inventory/one.kq && mv inventory/west.kq inventory/two.kq && sed -i "
              "'s/nodes n/nodes m/' inventory/two.kq")
              .status == 0);
  const Finished verified = run("kueuec verify .");
  CHECK(verified.messages.contains("`inventory/one.kq` was not read"));
  CHECK(verified.output.contains("over-commit was not checked"));
}

TEST_CASE_METHOD(Repository, "a second overlay can come and go") {
  REQUIRE(run("mkdir .aside && mv overlays/west inventory/west.kq .aside").status == 0);
  commit();
  REQUIRE(run("mv .aside/west overlays && mv .aside/west.kq inventory").status == 0);
  commit();
  for (const char* sides : {"HEAD~1 HEAD", "HEAD HEAD~1"}) {
    const Value diff = json_of(fmt::format("kueuec diff {} --format json", sides));
    REQUIRE(diff["clusters"].items().size() == 2);
    CHECK(diff["clusters"].items().front()["changesBehaviour"] == false);
    CHECK(diff["clusters"].items().back()["cluster"] == "west");
  }
}

TEST_CASE_METHOD(Repository, "a chart sees Kueue's API, and says which values it goes without") {
  write("chart/Chart.yaml", "{apiVersion: v2, name: quota, version: 1.0.0}\n");
  write("chart/values.yaml", "cpus: 8\n");
  write("chart/values-prod.yaml", "cpus: 9\n");
  write("chart/templates/queues.yaml",
        "{{ if .Capabilities.APIVersions.Has \"kueue.x-k8s.io/v1beta2/ClusterQueue\" }}\n" +
            queues("{{ .Values.cpus }}") + "{{ end }}\n");
  const Finished plain = run("kueuec verify chart inventory/east.kq");
  CHECK(plain.status == 0);
  CHECK(plain.messages.contains("is rendered without `chart/values-prod.yaml`"));
  CHECK(run("kueuec verify chart inventory/east.kq chart/values-prod.yaml").status == 1);
}

TEST_CASE_METHOD(Repository, "a chart means what Helm makes of it") {
  write("chart/Chart.yaml", "{apiVersion: v2, name: quota, version: 1.0.0}\n");
  write("chart/values.yaml", "cpus: 8\n");
  write("chart/templates/queues.yaml", queues("{{ .Values.cpus }}"));
  write("large.yaml", "cpus: 9\n");
  CHECK(run("kueuec verify chart inventory/east.kq").status == 0);
  write("kueuec.yaml", "{paths: chart, nodes: inventory/east.kq, values: large.yaml}\n");
  CHECK(errors_of("kueuec verify") == ":over-commit@chart/templates/queues.yaml");
  CHECK(run("PATH=/nowhere \"$(command -v kueuec)\" verify chart")
            .messages.contains("`helm` is not installed"));
}

}  // namespace
}  // namespace kueuec::testing
