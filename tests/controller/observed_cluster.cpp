#include "tests/controller/observed_cluster.h"

#include <fstream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

namespace kueuec::testing {

const ControlPlane& observed_cluster() {
  static const ControlPlane cluster(/*has_controllers=*/false);
  if (static bool has_definitions = false; !std::exchange(has_definitions, true))
    cluster.install(source_path("deploy/crds.yaml"));
  return cluster;
}

std::string reader_of(std::string_view resources, std::string_view verbs) {
  static int readers = 0;
  const ControlPlane& cluster = observed_cluster();
  const std::string name = fmt::format("reader-{}", ++readers);
  const std::string token = cluster.token_for("default", name);
  cluster.kubectl({"create", "clusterrole", name, fmt::format("--verb={}", verbs),
                   fmt::format("--resource={}", resources)});
  cluster.kubectl(
      {"create", "clusterrolebinding", name, "--clusterrole", name, "--serviceaccount", "default:" + name});

  // The server learns of a role a moment after it is made.
  const std::string_view first = resources.substr(0, resources.find(','));
  const kube::Resource listed = first == "workloads" ? kube::Resource{"kueue.x-k8s.io", "v1beta2", first}
                                                     : kube::Resource{"", "v1", first};
  Api api(cluster.access_with(token));
  REQUIRE(eventually(api.loop(), [&] { return api.call(&kube::Client::list, listed, 1U, "").ok(); }));

  std::string path = cluster.folder() / name;
  std::ofstream(path) << fmt::format(R"(
    current-context: c
    contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
    clusters: [{{name: c, cluster: {{server: '{}', certificate-authority: server.crt}}}}]
    users: [{{name: u, user: {{token: '{}'}}}}])",
                                     cluster.access().server, token);
  return path;
}

}  // namespace kueuec::testing
