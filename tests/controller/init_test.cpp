// `kueuec init` on a live cluster. tests/cli/init_test.cpp has what it makes of the nodes.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/controller/observed_cluster.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

TEST_CASE("init reads a cluster as it reads its dump, and needs only to list") {
  using Catch::Matchers::ContainsSubstring;
  const ControlPlane& cluster = observed_cluster();
  Api api(cluster.access());
  const kube::Resource nodes{"", "v1", "nodes", "Node"};
  for (const std::string_view name : {"one", "two"}) {
    Value node = api.must(&kube::Client::create, nodes,
                          yaml(fmt::format(R"({{apiVersion: v1, kind: Node,
      metadata: {{name: {}, labels: {{karpenter.sh/nodepool: gpus}}}},
      status: {{capacity: {{cpu: '16', memory: 64Gi, nvidia.com/gpu: '4'}}, conditions: [{{type: Ready, status: 'True'}}]}}}})",
                                           name)));
    // The server taints a new node until a controller has seen it ready.
    node.at("spec").erase("taints");
    api.must(&kube::Client::update, nodes, node);
  }
  const Scratch folder;
  cluster.kubectl({"create", "-f", folder.write("objects.yaml", R"(
{apiVersion: v1, kind: Namespace, metadata: {name: vision}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent, namespace: kube-system}}
---
{apiVersion: v1, kind: Pod, metadata: {name: agent, namespace: kube-system},
 spec: {nodeName: one, serviceAccountName: agent, containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]}})")});
  const auto init_as = [&](const std::string& kubeconfig) {
    return shell(folder.path(), "kueuec init --kubeconfig " + kubeconfig);
  };

  const Finished live = init_as(reader_of("nodes,namespaces,pods", "list"));
  INFO(live.messages);
  CHECK(live.status == 0);
  CHECK_THAT(live.output, ContainsSubstring("quota gpus { cpu = 30; memory = 128Gi; gpu = 8 }") &&
                              ContainsSubstring("queue vision {") && !ContainsSubstring("kube-system"));
  folder.write("dump.yaml", cluster.kubectl({"get", "nodes,namespaces,pods", "-A", "-o", "yaml"}));
  CHECK(shell(folder.path(), "kueuec init dump.yaml").output == live.output);

  const std::string only_nodes = reader_of("nodes", "list");
  const Finished refused = init_as(only_nodes);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.messages, ContainsSubstring("cannot list namespaces"));
  const Finished without_pods = init_as(only_nodes + " --namespace vision");
  CHECK_THAT(without_pods.messages, ContainsSubstring("cannot list pods"));
  CHECK_THAT(without_pods.output, ContainsSubstring("quota gpus { cpu = 32;"));
}

}  // namespace
}  // namespace kueuec::testing
