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
}

TEST_CASE_METHOD(Repository, "each overlay of a repository is a cluster, with the files that name it") {
  CHECK(errors_of("kueuec verify .").empty());
  write("inventory/west.kq", "nodes n { allocatable = { cpu: 8 } }\n");
  CHECK(errors_of("kueuec verify .").starts_with("west:over-commit@"));
  CHECK(errors_of("kueuec verify . --cluster east").empty());
  CHECK(run("kueuec verify . --cluster north").messages.contains("the input has no cluster `north`"));
  CHECK(run("kueuec compile .").messages.contains("give `--cluster` with"));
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
