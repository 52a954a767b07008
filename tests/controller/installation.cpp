#include "tests/controller/installation.h"

#include <cstdlib>
#include <ranges>

#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>

#include "compiler/base/yaml.h"
#include "compiler/jobs/kind.h"
#include "runtime/controller/api/names.h"
#include "tests/support/process.h"

namespace kueuec::testing {

std::filesystem::path crds_under_test() {
  return std::getenv("KUEUEC_CORPUS") ? corpus_path("kueue/crds") : source_path("deploy/crds.yaml");
}

std::string configuration_file(std::string_view body) {
  return fmt::format("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n{}", body);
}

std::string every_kind() {
  return fmt::format("integrations: {{frameworks: [{}]}}\n---\n{}",
                     fmt::join(built_in_kinds() | std::views::transform(&KindDescription::name), ", "),
                     contents_of(source_path("examples/further-kind/kind.yaml")));
}

std::vector<Value> printed_installation(std::vector<std::string> arguments) {
  const Scratch scratch;
  arguments.insert(arguments.begin(),
                   {program_path("kueuec"), "install", "--output", scratch.path() / "all.yaml"});
  Process printer(std::move(arguments), scratch.path() / "log");
  if (printer.wait() != 0) FAIL(printer.output());
  Sources sources;
  Diagnostics ignored;
  return read_yaml(sources, sources.add("all.yaml", contents_of(scratch.path() / "all.yaml")), ignored);
}

Installation::Installation(const ControlPlane& cluster, std::string namespace_name, Webhooks webhooks,
                           std::vector<std::string> arguments, std::string_view configuration)
    : namespace_(std::move(namespace_name)),
      kubeconfig_(cluster.folder() / (namespace_ + ".kubeconfig")),
      admin_token_(kube::read_token(cluster.folder() / "token").value()) {
  arguments.insert(arguments.end(), {"--no-crds", "--namespace", namespace_});
  const Scratch scratch;
  if (!configuration.empty())
    arguments.insert(arguments.end(),
                     {"--config", scratch.write("config.yaml", configuration_file(configuration))});
  if (webhooks != Webhooks::Without) {
    webhook_address_ = fmt::format("127.0.0.1:{}", free_port());
    arguments.insert(arguments.end(), {"--webhook-url", "https://" + webhook_address_});
  }
  std::vector<Value> objects = printed_installation(std::move(arguments));
  if (webhooks != Webhooks::With) {
    const auto is_registration = [](const Value& object) {
      return object["kind"].text().ends_with("WebhookConfiguration");
    };
    if (webhooks == Webhooks::WhileRunning)
      registrations_.append_range(objects | std::views::filter(is_registration));
    std::erase_if(objects, is_registration);
    // So that several can share a cluster.
    for (Value& object : objects) {
      if (!object["kind"].text().starts_with("ClusterRole") || kube::name_of(object) != "kueuec") continue;
      object.at("metadata").at("name") = namespace_;
      if (object["kind"].text() == "ClusterRoleBinding") object.at("roleRef").at("name") = namespace_;
    }
  }
  cluster.kubectl({"apply", "--filename", scratch.write("all.yaml", to_yaml(objects))});

  const std::string token =
      cluster.kubectl({"create", "token", "kueuec", "--namespace", namespace_, "--duration=24h"});
  std::filesystem::copy_file(scratch.write("kubeconfig", fmt::format(R"(
    current-context: pod
    contexts: [{{name: pod, context: {{cluster: local, user: pod}}}}]
    clusters: [{{name: local, cluster: {{server: '{}', certificate-authority: server.crt}}}}]
    users:
      - name: pod
        user:
          token: {})",
                                                                     cluster.access().server, token)),
                             kubeconfig_);
  Api api(access());
  REQUIRE(eventually(
      api.loop(), [&] { return api.call(&kube::Client::list, controller::api::namespaces, 1U, "").ok(); }));
}

kube::ClusterAccess Installation::access() const { return kube::find_cluster(kubeconfig_, {}).value(); }

}  // namespace kueuec::testing
