#include "runtime/controller/informers/node_informer.h"

#include <algorithm>
#include <ranges>

#include "compiler/base/label_fields.h"
#include "compiler/jobs/pod_template.h"
#include "compiler/jobs/requests.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/pod_templates.h"

namespace kueuec::controller {
namespace {

/// The engine counts the others already, as part of their Workloads.
bool is_other_pod(const Value& pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  const bool is_placed = is_for_topology(pod) && !kube::annotation_of(pod, api::workload_annotation).empty();
  return !pod["spec"]["nodeName"].text().empty() && phase != "Succeeded" && phase != "Failed" && !is_placed;
}

/// Those that a pod set's pods have for good.
std::vector<Toleration> tolerations_of(const PodSetAssignment& assignment, const ObservedState& observed,
                                       const Table& table) {
  const std::vector<PodSet>& pod_sets = observed.object.workload.pod_sets;
  std::vector<Toleration> tolerations;
  if (const auto pod_set = std::ranges::find(pod_sets, assignment.name, &PodSet::name);
      pod_set != pod_sets.end())
    tolerations = pod_set->pod.nodes.tolerations;
  for (const std::string& name : std::views::values(assignment.flavors)) {
    if (const FlavorId flavor = table.find_flavor(name); is_set(flavor))
      tolerations.append_range(table.flavors[flavor].tolerations);
  }
  Diagnostics ignored;
  for (const Value& check : (*observed.workload)["status"]["admissionChecks"].items())
    tolerations.append_range(
        read_tolerations({entry_named(check["podSetUpdates"], assignment.name)["tolerations"], "", ignored}));
  std::erase_if(tolerations, [](const Toleration& toleration) { return toleration.seconds.has_value(); });
  return tolerations;
}

}  // namespace

NodeInformer::NodeInformer(kube::Watches& watches, const kube::Cache& pods,
                           std::function<void()> health_changed)
    : health_changed_(std::move(health_changed)),
      cache_(&watches.add(api::nodes, kube::Need::Required, std::bind_front(&NodeInformer::on_node, this))) {
  for (const std::string& key : pods.keys()) note_pod(kube::Change::Stored, *pods.find(key));
}

void NodeInformer::on_node(kube::Change change, const Value& node) {
  Diagnostics ignored;
  const Field root(node, "Node", ignored);
  const std::string name(kube::name_of(node));
  const bool is_there = change == kube::Change::Stored;
  Host host{name, is_there && is_true(node, "Ready"), read_taints(root["spec"]["taints"])};

  std::optional<NodeSpec>& spec = changed_nodes_[name] = std::nullopt;
  if (host.is_ready && !node["spec"]["unschedulable"].is_true())
    spec = {name, root["metadata"]["labels"].labels(), host.taints,
            to_amounts(root["status"]["allocatable"].resources())};

  const std::string hostname(kube::label_of(node, hostname_label));
  Host& known = hosts_[hostname];
  // The node that takes over a hostname may come before the old one goes.
  if (is_there ? known == host : known.node != name) return;
  known = std::move(host);
  if (!is_there) hosts_.erase(hostname);
  health_changed_();
}

void NodeInformer::note_pod(kube::Change change, const Value& pod) {
  const std::string key = kube::key_of(pod);
  if (const auto former = other_pods_.extract(key)) count(former.mapped(), -1);
  if (change == kube::Change::Removed || !is_other_pod(pod)) return;
  Diagnostics ignored;
  OtherPod& other_pod =
      other_pods_[key] = {std::string(pod["spec"]["nodeName"].text()),
                          to_amounts(pod_requests(read_pod_spec({pod["spec"], "spec", ignored})))};
  other_pod.requests.emplace(pods_resource, Amount(1));
  count(other_pod, 1);
}

void NodeInformer::count(const OtherPod& pod, std::int64_t sign) {
  Amounts& taken = taken_[pod.node];
  for (const auto& [resource, amount] : pod.requests)
    taken[resource] += sign > 0 ? amount : Amount() - amount;
  std::erase_if(taken, [](const auto& entry) { return entry.second == Amount(); });
  changed_rooms_.insert(pod.node);
}

void NodeInformer::sync(Engine& engine) {
  for (const std::string& node : std::exchange(changed_rooms_, {})) {
    engine.set_other_pods(node, taken_[node]);
    if (taken_[node].empty()) taken_.erase(node);
  }
  for (auto& [name, spec] : std::exchange(changed_nodes_, {})) {
    if (spec) {
      engine.set_node(std::move(*spec));
    } else {
      engine.remove_node(name);
    }
  }
}

std::vector<std::string> NodeInformer::failed_hosts(const ObservedState& observed, const Table& table) const {
  std::vector<std::string> failed;
  if (!cache_->is_filled()) return failed;
  const auto runs_pods = [&](const Host& host) {
    return std::ranges::any_of(
        observed.pods, [&](const SharedPod& pod) { return pod->is_live() && pod->node == host.node; });
  };
  for (const PodSetAssignment& assignment : observed.object.admission->pod_sets) {
    if (assignment.levels.empty() || assignment.levels.back() != hostname_label) continue;
    const std::vector<Toleration> tolerations = tolerations_of(assignment, observed, table);
    const auto is_fit = [&](const Host& host) {
      return host.is_ready && find_untolerated(host.taints, tolerations, {}) == nullptr;
    };
    for (const DomainAssignment& domain : assignment.domains) {
      const std::string& name = domain.values.back();
      const auto host = hosts_.find(name);
      const bool has_failed = host == hosts_.end() || (!is_fit(host->second) && !runs_pods(host->second));
      if (has_failed && !std::ranges::contains(failed, name)) failed.push_back(name);
    }
  }
  return failed;
}

}  // namespace kueuec::controller
