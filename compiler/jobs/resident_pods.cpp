#include "compiler/jobs/resident_pods.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/jobs/pod_template.h"
#include "compiler/jobs/requests.h"

namespace kueuec {
namespace {

struct Resident {
  ResourceList requests;
  NodeConstraints nodes;
};

std::optional<Resident> read_resident(const Value& manifest, const Policy& policy, Diagnostics& diagnostics) {
  Diagnostics problems;
  const Value& spec = is_daemon_set(manifest) ? manifest["spec"]["template"]["spec"] : manifest["spec"];
  const PodTemplate pod =
      pod_as_created(read_pod_spec({spec, "spec", problems}), namespace_of_manifest(manifest), policy);
  if (problems.has_errors()) {
    diagnostics.warning(Code::Unsupported, manifest["metadata"].span(),
                        "what this takes of the nodes is not counted: " + problems.all().front().message);
    return std::nullopt;
  }
  Resident resident{pod_requests(pod), pod.nodes};
  resident.requests[std::string(pods_resource)] = Quantity::whole(1);
  return resident;
}

/// A pod that ends by itself gives its room back, and so does one that Kueue can evict.
bool stays_on_its_node(const Value& manifest) {
  const std::string_view restarts = manifest["spec"]["restartPolicy"].text();
  const std::string_view phase = manifest["status"]["phase"].text();
  const auto is_kueues = [](const Member& label) { return label.key.starts_with("kueue.x-k8s.io/"); };
  return !manifest["spec"]["nodeName"].is_null() && (restarts.empty() || restarts == "Always") &&
         phase != "Succeeded" && phase != "Failed" &&
         std::ranges::none_of(manifest["metadata"]["labels"].members(), is_kueues) &&
         std::ranges::none_of(manifest["metadata"]["annotations"].members(), is_kueues);
}

/// Returns whether the pool has any of it.
bool take_from(NodePool& pool, const ResourceList& requests) {
  ResourceList taken = requests;
  std::erase_if(taken, [&](const auto& request) {
    return !pool.allocatable.contains(request.first) || request.second <= Quantity();
  });
  // A compiled policy has had its residents taken out, and these are the same again.
  if (taken.empty() || taken == pool.held) return false;
  for (auto& [resource, quantity] : taken) {
    quantity = std::min(quantity, pool.allocatable[resource]);
    pool.allocatable[resource] = pool.allocatable[resource] - quantity;
  }
  add(pool.held, taken);
  return true;
}

bool runs_on(const Resident& daemon, const NodePool& pool) {
  // Nodes that are written by hand seldom say so.
  Labels labels = pool.meta.labels;
  labels.emplace("kubernetes.io/os", "linux");
  labels.emplace("kubernetes.io/arch", "amd64");
  const auto fits = [&](const auto& request) {
    const auto room = pool.allocatable.find(request.first);
    return room == pool.allocatable.end() || request.second <= room->second;
  };
  return daemon.nodes.selects_node(pool.meta.name, labels) &&
         find_untolerated(pool.taints, daemon.nodes.tolerations, {}) == nullptr &&
         std::ranges::all_of(daemon.requests, fits);
}

}  // namespace

bool is_daemon_set(const Value& manifest) {
  return manifest["kind"].text() == "DaemonSet" && manifest["apiVersion"].text() == "apps/v1";
}

bool hold_room_for_residents(std::span<const JobDocuments::Job> documents, Policy& policy,
                             Diagnostics& diagnostics) {
  if (policy.nodes.empty()) return false;
  using Key = std::pair<std::string_view, std::string_view>;
  std::map<Key, Resident> daemon_sets;
  const auto key_of = [](const Value& manifest, const Value& named) {
    return Key(namespace_of_manifest(manifest), named["name"].text());
  };
  for (const JobDocuments::Job& document : documents) {
    if (!is_daemon_set(document.manifest)) continue;
    if (std::optional<Resident> resident = read_resident(document.manifest, policy, diagnostics))
      daemon_sets.emplace(key_of(document.manifest, document.manifest["metadata"]), std::move(*resident));
  }

  std::map<std::string_view, ResourceList> by_node;
  std::set<Key> seen;
  for (const JobDocuments::Job& document : documents) {
    // It stands for a template, whose pods are objects of their own.
    if (document.frameworks.size() > 1) continue;
    const Value& pod = document.manifest;
    const auto has_counted = [&](const Value& owner) {
      return owner["kind"].text() == "DaemonSet" && daemon_sets.contains(key_of(pod, owner));
    };
    if (!stays_on_its_node(pod) ||
        std::ranges::any_of(pod["metadata"]["ownerReferences"].items(), has_counted) ||
        !seen.insert(key_of(pod, pod["metadata"])).second)
      continue;
    if (const std::optional<Resident> resident = read_resident(pod, policy, diagnostics))
      add(by_node[pod["spec"]["nodeName"].text()], resident->requests);
  }

  bool holds_anything = false;
  for (NodePool& pool : policy.nodes) {
    ResourceList held = pool.is_object ? by_node[pool.meta.name] : ResourceList();
    for (const auto& [key, daemon] : daemon_sets) {
      if (runs_on(daemon, pool)) add(held, daemon.requests);
    }
    holds_anything |= take_from(pool, held);
  }
  return holds_anything;
}

}  // namespace kueuec
