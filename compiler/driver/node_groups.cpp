#include "compiler/driver/node_groups.h"

#include <ranges>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/policy/dns_label.h"

namespace kueuec {
namespace node_grouping {
namespace {

// What Kueue allows a flavor and a resource group.
constexpr std::size_t max_taints = 8;
constexpr std::size_t max_flavors = 64;
constexpr std::size_t max_quotas = 512;

constexpr std::string_view os_label = "kubernetes.io/os";
constexpr std::string_view arch_label = "kubernetes.io/arch";
constexpr std::string_view role_prefix = "node-role.kubernetes.io/";

// Labels are known by what follows their domain, so that a company's own count too. Earlier ones win.
constexpr auto pool_labels =
    spelled_as("gke-nodepool", "nodegroup", "nodegroup-name", "agentpool", "nodepool", "provisioner-name",
               "instancegroup", "node-pool", "node-group", "pool", "pool-name", "pool-id");
constexpr auto accelerator_labels =
    spelled_as("gke-accelerator", "gke-tpu-accelerator", "instance-gpu-name", "sku-gpu-name", "gpu.product",
               "gpu.product-name", "gke-gpu-partition-size", "gpu-type", "gpu-model", "accelerator");
constexpr auto capacity_type_labels =
    spelled_as("gke-spot", "gke-preemptible", "capacity-type", "capacityType", "scalesetpriority");
constexpr auto instance_type_labels = spelled_as("instance-type");

std::string_view without_domain(std::string_view key) { return key.substr(key.find('/') + 1); }

using NodeLabel = std::pair<std::string, std::string>;

std::vector<NodeLabel> labels_called(const Labels& labels, std::span<const std::string_view> names,
                                     std::size_t most = 1) {
  std::vector<NodeLabel> found;
  for (const std::string_view name : names) {
    // Backwards, so that `node.kubernetes.io` comes before the deprecated `beta.kubernetes.io`.
    for (const auto& label : labels | std::views::reverse) {
      if (found.size() < most && without_domain(label.first) == name) found.emplace_back(label);
    }
  }
  return found;
}

std::string_view value_of(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? std::string_view() : found->second;
}

bool is_control_plane_role(std::string_view key) {
  return key.starts_with(role_prefix) &&
         std::ranges::contains(spelled_as("control-plane", "controlplane", "master", "etcd"),
                               without_domain(key));
}

bool is_accelerator(std::string_view resource) {
  return resource.contains('/') &&
         std::ranges::any_of(spelled_as("gpu", "/mig-", "/tpu", "/neuron", "/gaudi"),
                             [&](std::string_view part) { return resource.contains(part); });
}

/// Nodes also list limits that no pod can request, such as `attachable-volumes-aws-ebs`.
bool can_be_requested(std::string_view resource) {
  return resource == cpu_resource || resource == pods_resource || is_byte_resource(resource) ||
         resource.contains('/');
}

std::vector<Taint> binding_taints(const NodePool& node) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) { return taint.effect == TaintEffect::PreferNoSchedule; });
  std::ranges::sort(taints, {}, &Taint::str);
  return taints;
}

/// It says what state a node is in, and not what the node is for.
bool is_passing(const Taint& taint) {
  // GKE marks its Windows pools for good in this domain.
  return (taint.key.starts_with("node.kubernetes.io/") && without_domain(taint.key) != "os") ||
         taint.key.ends_with("not-ready") ||
         std::ranges::contains(spelled_as("ToBeDeletedByClusterAutoscaler", "uninitialized", "unregistered",
                                          "disrupted", "disruption", "impending-node-termination"),
                               without_domain(taint.key));
}

/// Empty if jobs can count on it.
std::string_view why_left_out(const NodePool& node, bool cluster_has_linux) {
  const Labels& labels = node.meta.labels;
  const std::vector<Taint> taints = binding_taints(node);
  if (std::ranges::any_of(taints, is_control_plane_role, &Taint::key)) return "kept for the control plane";
  if (std::ranges::contains(taints, "CriticalAddonsOnly", &Taint::key)) return "kept for system pods";
  if (!node.schedulable) return "cordoned or not ready";
  if (std::ranges::any_of(taints, is_passing)) return "starting, leaving or under pressure";
  if (value_of(labels, "type") == "virtual-kubelet" ||
      value_of(labels, "eks.amazonaws.com/compute-type") == "fargate")
    return "virtual";
  // A job that names no system could be given their flavor, and would then be tied to them.
  if (cluster_has_linux && value_of(labels, os_label) == "windows") return "running Windows";
  if (taints.size() > max_taints) return "tainted in more ways than a flavor can say";
  return "";
}

enum class Detail : std::uint8_t { Pools, OnlyHardware };

/// A group, and the words from which its name is made, with the most telling first.
struct Draft {
  NodeGroup group;
  std::vector<std::string> words;
};

/// The group of this node alone, without its capacity. It has at most the eight labels that a flavor may.
Draft describe(const NodePool& node, Detail detail, bool architectures_differ) {
  const Labels& labels = node.meta.labels;
  Draft draft{{.taints = binding_taints(node)}};
  const auto add = [&](const std::vector<NodeLabel>& found) {
    for (const auto& [key, value] : found) {
      draft.group.labels[key] = value;
      draft.words.emplace_back(value.empty() || value == "true" ? without_domain(key) : value);
    }
    return !found.empty();
  };
  const bool has_pool = detail == Detail::Pools && add(labels_called(labels, pool_labels));
  const bool has_product = add(labels_called(labels, accelerator_labels, 3));
  std::vector<std::string> accelerators;
  for (const auto& [resource, quantity] : node.allocatable) {
    if (is_accelerator(resource) && !quantity.is_zero()) accelerators.emplace_back(without_domain(resource));
  }
  if (detail == Detail::Pools && !has_pool) {
    const auto role = std::ranges::find_if(labels, [](const auto& label) {
      return label.first.starts_with(role_prefix) && !is_control_plane_role(label.first);
    });
    if (role != labels.end()) add({*role});
    add(labels_called(labels, instance_type_labels));
  }
  // Where labels say what a node is, one whose device plugin is down stays with its like.
  if (!has_pool && !has_product) draft.words.append_range(accelerators);
  if (add(labels_called(labels, capacity_type_labels))) {
    const llvm::StringRef type = draft.words.back();
    draft.group.is_spot = type.contains_insensitive("spot") || type.contains("preemptible");
    if (draft.group.is_spot) draft.words.back() = "spot";
  }
  if (const auto arch = labels.find(arch_label); architectures_differ && arch != labels.end()) add({*arch});
  if (draft.words.empty()) draft.words.emplace_back("default");
  for (const Taint& taint : draft.group.taints)
    draft.words.emplace_back(taint.value.empty() || taint.value == "true" ? without_domain(taint.key)
                                                                          : taint.value);
  return draft;
}

std::vector<Draft> gather(std::span<const NodePool* const> nodes, Detail detail) {
  std::set<std::string_view> architectures;
  for (const NodePool* node : nodes) architectures.insert(value_of(node->meta.labels, arch_label));
  architectures.erase("");
  using Words = std::vector<std::string>;
  std::map<std::tuple<Words, Labels, Words>, Draft> drafts;
  for (const NodePool* node : nodes) {
    const Draft own = describe(*node, detail, architectures.size() > 1);
    const Words taints(std::from_range, own.group.taints | std::views::transform(&Taint::str));
    NodeGroup& group = drafts.try_emplace({own.words, own.group.labels, taints}, own).first->second.group;
    group.nodes += static_cast<std::size_t>(node->count);
    for (const auto& [resource, quantity] : node->allocatable) {
      if (!can_be_requested(resource) || quantity.is_zero()) continue;
      // Kueue counts whole units, and rounds a quota up.
      const Int128 unit = Quantity::from_amount(Amount(1), resource).nanos();
      group.allocatable[resource] =
          group.allocatable[resource] + Quantity::from_nanos(quantity.nanos() / unit * unit * node->count);
      group.has_accelerators |= is_accelerator(resource);
    }
  }
  return {std::from_range, drafts | std::views::values};
}

std::size_t most_flavors_for(std::span<const Draft> drafts) {
  std::set<std::string_view> resources = {cpu_resource, "memory"};
  for (const Draft& draft : drafts) resources.insert_range(draft.group.allocatable | std::views::keys);
  return std::min(max_flavors, max_quotas / resources.size());
}

/// The first word, and those that tell it from the others that have the same first word.
void give_names(std::span<Draft> drafts) {
  std::set<std::string> taken;
  for (Draft& draft : drafts) {
    std::string words = draft.words.front();
    for (const std::string& word : draft.words | std::views::drop(1)) {
      const auto lacks_it = [&](const Draft& other) {
        return other.words.front() == draft.words.front() && !std::ranges::contains(other.words, word);
      };
      if (std::ranges::any_of(drafts, lacks_it)) words += '-' + word;
    }
    const std::string name = to_dns_label(words, "nodes");
    draft.group.name = name;
    for (int number = 2; !taken.insert(draft.group.name).second; ++number)
      draft.group.name = fmt::format("{}-{}", name, number);
  }
}

/// A job takes the first flavor that has room, so what suits any job and is not scarce comes first.
auto rank_of(const NodeGroup& group) {
  const std::string_view architecture = value_of(group.labels, arch_label);
  return std::tuple(!architecture.empty() && architecture != "amd64", group.has_accelerators, group.is_spot,
                    !group.taints.empty());
}

}  // namespace
}  // namespace node_grouping

NodeGroups group_nodes(std::span<const NodePool> nodes) {
  using namespace node_grouping;
  NodeGroups result;
  const bool has_linux = std::ranges::any_of(
      nodes, [](const NodePool& node) { return value_of(node.meta.labels, os_label) != "windows"; });
  std::vector<const NodePool*> usable;
  for (const NodePool& node : nodes) {
    if (node.count == 0) continue;
    if (const std::string_view reason = why_left_out(node, has_linux); !reason.empty()) {
      result.left_out[reason] += static_cast<std::size_t>(node.count);
    } else {
      usable.push_back(&node);
    }
  }

  std::vector<Draft> drafts = gather(usable, Detail::Pools);
  const std::size_t most = most_flavors_for(drafts);
  if (drafts.size() > most) drafts = gather(usable, Detail::OnlyHardware);
  if (drafts.size() > most) {
    std::ranges::stable_sort(drafts, std::greater(), [](const Draft& draft) {
      return std::pair(draft.group.has_accelerators, draft.group.nodes);
    });
    for (; drafts.size() > most; drafts.pop_back())
      result.left_out["of more kinds than one ClusterQueue can have flavors"] += drafts.back().group.nodes;
  }
  give_names(drafts);
  for (Draft& draft : drafts) result.groups.push_back(std::move(draft.group));
  std::ranges::stable_sort(result.groups, {}, rank_of);
  return result;
}

}  // namespace kueuec
