#include "tests/controller/all_kinds_lab.h"

#include <fmt/format.h>

#include "compiler/base/yaml.h"
#include "runtime/controller/config/settings.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

struct AllKindsCluster {
  struct WithScheduler : ControlPlane {
    WithScheduler() {
      install(crds_under_test());
      start_scheduler();
    }
  };

  WithScheduler plane;
  Installation installation{plane, "kueue-system", Installation::Webhooks::With, {}, every_kind()};
  controller::Settings settings = controller::read_settings("", configuration_file(every_kind())).value();
};

const AllKindsCluster& all_kinds_cluster() {
  static const AllKindsCluster cluster;
  return cluster;
}

const kube::Resource& resource_of(const Value& manifest) {
  const controller::JobKind* kind = all_kinds_cluster().settings.kind_of(manifest);
  REQUIRE(kind != nullptr);
  return kind->resource();
}

}  // namespace

AllKindsLab::AllKindsLab(int cpus) : Lab(all_kinds_cluster().plane, all_kinds_cluster().installation) {
  start({.configuration = every_kind()});
  Value flavor = kube::new_object(api::flavors, "", expand("@"));
  flavor.at("spec").at("nodeLabels").at("pool") = expand("@");
  api().must(&kube::Client::create, api::flavors, flavor);
  add_queue("main", cpus, "preemption: {withinClusterQueue: LowerPriority}");
}

void AllKindsLab::define_other_kinds() const {
  const std::filesystem::path packed = corpus_path("kueue/crds/third-party");
  static bool are_defined = false;
  if (std::exchange(are_defined, true)) return;
  const Scratch scratch;
  REQUIRE(
      shell(scratch.path(), fmt::format("mkdir crds && cp {}/*.gz crds && gunzip crds/*", packed.string()))
          .status == 0);
  cluster().install(scratch.path() / "crds");
}

kube::Reply AllKindsLab::offer(Value manifest) {
  Value& metadata = manifest.at("metadata");
  metadata.at("namespace") = expand("@");
  metadata.at("labels").at("kueue.x-k8s.io/queue-name") = "main";
  return api().call(&kube::Client::create, resource_of(manifest), manifest);
}

Value AllKindsLab::stored(const Value& manifest) {
  return get(resource_of(manifest), kube::name_of(manifest));
}

void AllKindsLab::set_status(const Value& manifest, std::string_view status) {
  patch_status(resource_of(manifest), kube::name_of(manifest), fmt::format("status: {}", status));
}

void AllKindsLab::change(const Value& manifest, std::string_view changes) {
  patch(resource_of(manifest), kube::name_of(manifest), changes);
}

std::vector<Value> corpus_jobs(std::string_view file) {
  Sources sources;
  Diagnostics ignored;
  return read_yaml(sources, sources.add("job", contents_of(corpus_path("manifests/jobs") / file)), ignored);
}

std::string pod_sets_of(const Value& workload) {
  std::string text;
  for (const Value& pod_set : workload["spec"]["podSets"].items())
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", pod_set["name"].text(), pod_set["count"].text());
  return text;
}

}  // namespace kueuec::testing
