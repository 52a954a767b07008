#include <random>

#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string node_manifest(std::string_view name, std::string_view labels, std::string_view allocatable,
                          std::string_view spec = "") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {}, labels: {{{}}}}}, spec: {{{}}}, status: "
      "{{allocatable: {{{}}}}}}}\n",
      name, labels, spec, allocatable);
}

std::string namespace_manifests(std::initializer_list<std::string_view> names) {
  std::string text;
  for (const std::string_view name : names)
    text += fmt::format("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: '{}'}}}}\n", name);
  return text;
}

class NewCluster : public Folder {
 public:
  /// Leaves `first.kq`, which must be formatted and have no finding, alone or with the dump.
  Finished init(std::string_view dump, std::string_view options = "") const {
    write("dump.yaml", dump);
    Finished finished = run(fmt::format("kueuec init dump.yaml -o first.kq --force {}", options));
    INFO(finished.messages);
    REQUIRE(finished.status == 0);
    finished.output = contents_of(path() / "first.kq");
    INFO(finished.output);
    for (const std::string_view command : {"fmt --check first.kq", "verify --fail-on note first.kq",
                                           "verify --fail-on note --complete first.kq dump.yaml"}) {
      const Finished checked = run(fmt::format("kueuec {}", command));
      INFO(command << '\n' << checked.output << checked.messages);
      CHECK(checked.status == 0);
      CHECK_FALSE(checked.output.contains("unknown"));
    }
    return finished;
  }
};

constexpr std::string_view small_node = "cpu: 3920m, memory: 16Gi";
constexpr std::string_view gpu_node = "cpu: 96, memory: 1Ti, nvidia.com/gpu: 8";

TEST_CASE_METHOD(NewCluster, "init gives each pool a flavor, with the quota of the nodes that take jobs") {
  const std::string gpus =
      "cloud.google.com/gke-nodepool: a3, cloud.google.com/gke-accelerator: nvidia-h100-80gb";
  const std::string tainted = "taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]";
  const Finished first = init(
      node_manifest("g1", gpus, gpu_node, tainted) + node_manifest("g2", gpus, gpu_node, tainted) +
      node_manifest("no-plugin", gpus, "cpu: 96, memory: 1Ti, nvidia.com/gpu: 0", tainted) +
      node_manifest("cordoned", gpus, gpu_node, "unschedulable: true") +
      node_manifest("leaving", gpus, gpu_node,
                    "taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]") +
      node_manifest("master", "", small_node,
                    "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]") +
      node_manifest("virtual", "type: virtual-kubelet", "cpu: 10k, memory: 4Ti") +
      node_manifest("s", "karpenter.sh/nodepool: Any_CPU, karpenter.sh/capacity-type: spot", small_node) +
      node_manifest("d", "karpenter.sh/nodepool: Any_CPU, karpenter.sh/capacity-type: on-demand",
                    small_node) +
      node_manifest("m", "agentpool: sliced", "cpu: 8, memory: 16Gi, nvidia.com/mig-1g.10gb: 7") +
      namespace_manifests({"default", "kube-system", "gpu-operator", "speech", "2nd-team"}));
  CHECK_THAT(first.output, ContainsSubstring(R"(
  quota any-cpu-on-demand { cpu = 3920m; memory = 16Gi }
  quota any-cpu-spot { cpu = 3920m; memory = 16Gi }
  quota sliced { cpu = 8; memory = 16Gi; "nvidia.com/mig-1g.10gb" = 7 }
  quota a3 { cpu = 288; memory = 3Ti; gpu = 16 }
)"));
  CHECK_THAT(first.output,
             ContainsSubstring(R"(taints = ["nvidia.com/gpu=present:NoSchedule"])") &&
                 ContainsSubstring(R"("cloud.google.com/gke-accelerator": "nvidia-h100-80gb")"));
  CHECK_THAT(first.messages, ContainsSubstring("1 node that is cordoned") &&
                                 ContainsSubstring("4 flavors and 2 queues") &&
                                 ContainsSubstring("no queue for `gpu-operator` and `kube-system`"));

  // One team can have it all.
  write("job.kq",
        R"(workload all in speech { pods = 2; requests = { gpu: 8, cpu: 90 }; tolerations = a3.taints })");
  CHECK(run("kueuec verify --check never-admitted --check unschedulable first.kq job.kq dump.yaml").status ==
        0);
}

TEST_CASE_METHOD(NewCluster,
                 "init leaves room for DaemonSets, and says where labels do not tell nodes apart") {
  const Finished first =
      init(node_manifest("plain", "", small_node) + node_manifest("dgx", "", gpu_node) + R"(---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent},
 spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 920m, memory: 1Gi}}}]}}}})");
  CHECK_THAT(first.output, ContainsSubstring("quota default { cpu = 3; memory = 15Gi }") &&
                               ContainsSubstring("quota gpu { cpu = 95; memory = 1023Gi; gpu = 8 }"));
  CHECK_THAT(first.messages,
             ContainsSubstring("pods on flavor `default` can also land on the nodes of `gpu`"));
  // A LocalQueue called `default` would queue every job of its namespace.
  CHECK_THAT(first.output, ContainsSubstring("queue main {\n    namespaces = [\"default\"]"));
}

TEST_CASE_METHOD(NewCluster, "init keeps to Kueue's limit on flavors") {
  std::string pools;
  std::string products;
  for (int index = 0; index < 70; ++index) {
    pools +=
        node_manifest(fmt::format("n{}", index), fmt::format("agentpool: p{}", index), "cpu: 2, memory: 1Gi");
    products +=
        node_manifest(fmt::format("n{}", index), fmt::format("nvidia.com/gpu.product: g{}", index), gpu_node);
  }
  CHECK_THAT(init(pools).output, ContainsSubstring("quota default { cpu = 140; memory = 70Gi }"));
  write("dump.yaml", products);
  CHECK_THAT(run("kueuec init dump.yaml").messages, ContainsSubstring("leaves out 6 nodes"));
}

TEST_CASE_METHOD(NewCluster, "init writes YAML on request, overwrites nothing, and needs nodes") {
  init(node_manifest("only", "", small_node), "--namespace x,y");
  CHECK(run("kueuec init dump.yaml --namespace x --namespace y -o first.yaml").status == 0);
  CHECK(contents_of(path() / "first.yaml") == run("kueuec compile first.kq --emit kueue").output);
  CHECK(run("kueuec init dump.yaml --emit kueue").output.contains("kind: ClusterQueue"));

  const std::string before = contents_of(path() / "policy.kq");
  CHECK(run("kueuec init dump.yaml -o policy.kq").status == 2);
  CHECK(contents_of(path() / "policy.kq") == before);
  CHECK_THAT(run("kueuec init policy.kq").messages, ContainsSubstring("there are no nodes"));
  CHECK_THAT(run("kueuec init dump.yaml --namespace 'A b'").messages,
             ContainsSubstring("no namespace can be called"));
  write("dump.yaml", node_manifest("only", "", small_node, "unschedulable: true"));
  CHECK_THAT(run("kueuec init dump.yaml").messages, ContainsSubstring("no node can run jobs"));
}

TEST_CASE_METHOD(NewCluster, "init's policy for a generated cluster has all its GPUs, and no finding") {
  const unsigned seed = GENERATE(range(0U, 12U));
  std::mt19937 random(seed);
  const auto one_of = [&](std::initializer_list<std::string_view> choices) {
    return choices.begin()[random() % choices.size()];
  };
  std::string dump = namespace_manifests({"a", one_of({"b", "if", "queue", "7"}), "kube-public"});
  long gpus = 0;
  for (std::size_t pool = 0, pools = 1 + random() % 5; pool < pools; ++pool) {
    const std::string labels = fmt::format(
        "{}{}{}kubernetes.io/arch: {}",
        one_of({"", "agentpool: p, ", "eks.amazonaws.com/nodegroup: Not.A_name, ", "example.com/pool: '1', ",
                "example.com/pool: '', ", "node-role.kubernetes.io/worker: '', ",
                "node.kubernetes.io/instance-type: m5.large, "}),
        one_of({"", "", "nvidia.com/gpu.product: NVIDIA-A100, ", "nvidia.com/gpu.product: T4, "}),
        one_of({"", "", "cloud.google.com/gke-spot: 'true', "}), one_of({"amd64", "amd64", "arm64"}));
    const std::string_view extras =
        one_of({"", ", pods: 110", ", ephemeral-storage: 47060071478, hugepages-2Mi: 0",
                ", rdma/ib: 4, hugepages-1Gi: 2Gi, attachable-volumes-aws-ebs: 25"});
    const std::string_view taints =
        one_of({"", "{key: nvidia.com/gpu, effect: NoSchedule}", "{key: team, value: a, effect: NoExecute}"});
    const long each = random() % 2 == 0 ? 0 : 1L << (random() % 4);
    for (std::size_t node = 0, nodes = 1 + random() % 4; node < nodes; ++node) {
      const bool is_cordoned = node > 0 && random() % 4 == 0;
      if (!is_cordoned) gpus += each;
      dump +=
          node_manifest(fmt::format("n{}-{}", pool, node), labels,
                        fmt::format("cpu: {}m, memory: {}Ki, nvidia.com/gpu: {}{}", 500 + random() % 99'000,
                                    1'000'000 + random() % 999'000'000, each, extras),
                        fmt::format("unschedulable: {}, taints: [{}]", is_cordoned, node == 3 ? "" : taints));
    }
  }
  INFO(dump);
  init(dump);
  write("all.kq", fmt::format("assert quota(all, \"nvidia.com/gpu\") >= {}\n", gpus));
  CHECK(run("kueuec verify --check assert first.kq all.kq").status == 0);
}

TEST_CASE_METHOD(NewCluster, "init's policy for a company's inventory has no finding") {
  for (const std::filesystem::path& dump : list_folder(corpus_path("platform/inventory")))
    CHECK_THAT(init(contents_of(dump), "--namespace a,b,c").output, ContainsSubstring("acme.io/pool"));
}

}  // namespace
}  // namespace kueuec::testing
