#include "compiler/driver/first_policy.h"

#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/text.h"
#include "compiler/driver/import_values.h"
#include "compiler/driver/node_groups.h"
#include "compiler/language/format.h"
#include "compiler/language/print.h"
#include "compiler/policy/names.h"

namespace kueuec {
namespace first_policy {
namespace {

using importing::Lines;

constexpr std::string_view memory_resource = "memory";

constexpr std::string_view introduction =
    R"(# A first policy, written by `kueuec init` for the nodes that the cluster had then.
#
# Check it with `kueuec verify`, and apply what `kueuec compile --emit kueue` makes of it. A job is
# queued once it has the label `kueue.x-k8s.io/queue-name` with the name of its namespace's queue.
)";

constexpr std::string_view about_flavors =
    R"(# One flavor for each kind of node. Kueue adds a flavor's labels to a job's node selector, and gives a
# flavor with taints only to jobs that tolerate them. To let every job in, write `tolerations` for `taints`.
)";

constexpr std::string_view about_cohort =
    R"(# The cohort owns all the quota, and its queues borrow what they need. So nothing stays idle while a job
# could use it, and no job is preempted. Jobs try the flavors in the order written.
)";

constexpr std::string_view about_queues =
    R"(# One queue for each namespace. To cap a team, add a limit: `cpu = 0 borrow 100`. To promise it quota,
# move an amount from the cohort to its queue; `kueuec verify` then says what keeps the promise.
)";

bool is_system_namespace(std::string_view name) {
  constexpr auto prefixes = spelled_as("kube-", "openshift-", "gke-", "gmp-", "aks-", "amazon-", "cattle-",
                                       "calico-", "cilium-", "istio-", "knative-", "rook-");
  constexpr auto add_ons =
      spelled_as("argocd", "cert-manager", "external-dns", "external-secrets", "ingress-nginx", "karpenter",
                 "keda", "kubeflow", "kubernetes-dashboard", "kyverno", "local-path-storage", "logging",
                 "monitoring", "node-feature-discovery", "nvidia-device-plugin", "olm", "openshift",
                 "prometheus", "traefik", "velero");
  return name.ends_with("-system") || name.ends_with("-operator") || std::ranges::contains(add_ons, name) ||
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Down to a unit that people read at a glance, where that loses under a hundredth.
Quantity rounded_down(Quantity quantity, std::string_view resource) {
  const bool is_bytes = is_byte_resource(resource);
  const auto units =
      is_bytes ? std::to_array<std::int64_t>({1 << 30, 1 << 20}) : std::to_array<std::int64_t>({1, 1});
  for (const std::int64_t unit : units) {
    const Int128 rest = quantity.nanos() % Quantity::whole(unit).nanos();
    if (rest * 100 < quantity.nanos()) return Quantity::from_nanos(quantity.nanos() - rest, is_bytes);
  }
  return quantity;
}

class Writer {
 public:
  Writer(const Policy& cluster, std::vector<NodeGroup> groups, std::vector<std::string>& notes)
      : cluster_(cluster), groups_(std::move(groups)), notes_(notes) {
    // A queue refuses a job that requests what it does not cover, and nearly every job requests these.
    for (const std::string_view resource : {cpu_resource, memory_resource}) {
      const bool is_listed = std::ranges::any_of(groups_, allocates(resource));
      for (NodeGroup& group : groups_)
        group.allocatable.try_emplace(std::string(resource), is_listed ? Quantity() : Quantity::unlimited());
    }
    // Every job is charged for these, so a flavor without them would admit nothing.
    if (!std::ranges::all_of(groups_, allocates(pods_resource))) {
      for (NodeGroup& group : groups_) group.allocatable.erase(std::string(pods_resource));
    }
  }

  std::string write(std::span<const std::string> namespaces) {
    const importing::Aliases aliases(with_quota_for_every_resource());
    std::string text =
        fmt::format("{}\n{}\n\n{}", introduction, fmt::join(aliases.declarations(), "\n"), about_flavors);
    for (const NodeGroup& group : groups_) text += '\n' + flavor_for(group) + '\n';

    const bool counts_residents =
        std::ranges::any_of(cluster_.nodes, [](const NodePool& node) { return !node.held.empty(); });
    text += fmt::format("\n{}cohort shared {{\n# What the nodes allocate{}\n{}\n\n{}", about_cohort,
                        counts_residents ? ", less what DaemonSets and other lasting pods hold."
                                         : ". DaemonSets and other pods outside Kueue take some of it.",
                        quotas(aliases, true), about_queues);
    const std::string nothing = quotas(aliases, false);
    for (const std::string& space : namespaces) {
      text += fmt::format("\nqueue {} {{\nnamespaces = [{}]\n{}\n}}\n",
                          print_name(queue_for(space, namespaces)), in_quotes(space), nothing);
    }
    return text + "}\n";
  }

 private:
  static std::function<bool(const NodeGroup&)> allocates(std::string_view resource) {
    return [resource](const NodeGroup& group) { return group.allocatable.contains(resource); };
  }

  /// A LocalQueue called `default` would take up every job of its namespace, whether it asks to be queued or
  /// not.
  static std::string queue_for(const std::string& space, std::span<const std::string> namespaces) {
    if (space != default_local_queue) return space;
    std::string name = "main";
    while (std::ranges::contains(namespaces, name)) name += "-queue";
    return name;
  }

  /// Aliases are chosen by how often a policy names each resource, which here is at least twice.
  Policy with_quota_for_every_resource() const {
    ResourceGroup all{.flavors = {{}, {}}};
    for (const NodeGroup& group : groups_) {
      for (const auto& [resource, quantity] : group.allocatable) all.resources.push_back({resource});
    }
    Policy policy;
    policy.cohorts.emplace_back().groups.push_back(std::move(all));
    return policy;
  }

  std::string flavor_for(const NodeGroup& group) {
    Lines body;
    if (!group.labels.empty()) body.push_back("labels = " + importing::record(group.labels));
    if (!group.taints.empty()) body.push_back("taints = " + importing::print_taints(group.taints));
    std::string comment = "# " + count_of(group.nodes, group.is_spot ? "spot node" : "node");
    if (const std::string others = also_matched_by(group); !others.empty()) {
      comment +=
          fmt::format(". No label tells {} from the nodes of {}.", group.nodes == 1 ? "it" : "them", others);
      notes_.push_back(
          fmt::format("pods on flavor `{}` can also land on the nodes of {}; give its nodes a label such as "
                      "`pool={}`, and "
                      "add that to the flavor",
                      group.name, others, group.name));
    }
    return comment + '\n' + importing::block("flavor " + print_name(group.name), body);
  }

  std::string also_matched_by(const NodeGroup& group) const {
    const auto is_own = [&](const Taint& taint) { return std::ranges::contains(group.taints, taint); };
    std::vector<std::string> names;
    for (const NodeGroup& other : groups_) {
      // A pod that asks for an accelerator finds a node that has one by itself.
      if (&other != &group && (other.has_accelerators || !group.has_accelerators) &&
          has_all(other.labels, group.labels) && std::ranges::all_of(other.taints, is_own))
        names.push_back(ticked(other.name));
    }
    return join_words(names, "and", 3);
  }

  /// All flavors share `cpu`, so a job gets one flavor for all that it requests, as it gets one node.
  std::string quotas(const importing::Aliases& aliases, bool owns) const {
    Lines blocks;
    for (const NodeGroup& group : groups_) {
      std::vector<std::string> resources(std::from_range, group.allocatable | std::views::keys);
      std::ranges::stable_sort(resources, {}, [](const std::string& resource) {
        return std::pair(resource != cpu_resource && resource != memory_resource, !resource.contains('/'));
      });
      Lines cells;
      for (const std::string& resource : resources) {
        const Quantity quantity = owns ? group.allocatable.at(resource) : Quantity();
        cells.push_back(fmt::format("{} = {}", aliases[resource],
                                    quantity == Quantity::unlimited()
                                        ? "unlimited"
                                        : importing::amount(rounded_down(quantity, resource))));
      }
      blocks.push_back(fmt::format("quota {} {{ {} }}", print_name(group.name), fmt::join(cells, "; ")));
    }
    return fmt::to_string(fmt::join(blocks, "\n"));
  }

  const Policy& cluster_;
  std::vector<NodeGroup> groups_;
  std::vector<std::string>& notes_;
};

std::vector<std::string> user_namespaces(const Policy& cluster, std::vector<std::string>& notes) {
  std::vector<std::string> chosen;
  std::vector<std::string> passed_over;
  for (const Namespace& space : cluster.namespaces) {
    const std::string& name = space.meta.name;
    if (name == "default") continue;
    if (is_system_namespace(name) || !cluster.configuration().managed_jobs.covers_namespace(space.labels())) {
      passed_over.push_back(ticked(name));
    } else {
      chosen.push_back(name);
    }
  }
  if (!passed_over.empty())
    notes.push_back(fmt::format("no queue for {}; `--namespace` chooses others", join_words(passed_over)));
  if (!chosen.empty()) return chosen;
  notes.emplace_back(
      "no namespace of a team was found, so the one queue is for `default`; name others with `--namespace`");
  return {"default"};
}

}  // namespace
}  // namespace first_policy

std::expected<FirstPolicy, std::string> write_first_policy(const Policy& cluster,
                                                           std::vector<std::string> namespaces) {
  FirstPolicy policy;
  NodeGroups nodes = group_nodes(cluster.nodes);
  std::vector<std::string> reasons;
  reasons.reserve(nodes.left_out.size());
  for (const auto& [reason, count] : nodes.left_out)
    reasons.push_back(
        fmt::format("{} that {} {}", count_of(count, "node"), count == 1 ? "is" : "are", reason));
  if (nodes.groups.empty()) {
    return std::unexpected(
        reasons.empty() ? "there are no nodes; give the output of `kubectl get nodes,namespaces -o yaml`"
                        : "no node can run jobs: the cluster has only " + join_words(reasons));
  }
  if (!reasons.empty()) policy.notes.push_back("the quota leaves out " + join_words(reasons));
  if (!cluster.device_slices.empty())
    policy.notes.emplace_back(
        "devices that only ResourceSlices offer get no quota; they need a device mapping");

  for (const std::string& name : namespaces) {
    if (!follows(NameRule::DnsLabel, name))
      return std::unexpected("no namespace can be called " + ticked(name));
    if (!cluster.namespaces.empty() && find_named(cluster.namespaces, name) == nullptr)
      policy.notes.push_back(fmt::format("the cluster has no namespace `{}` yet", name));
  }
  if (namespaces.empty()) namespaces = first_policy::user_namespaces(cluster, policy.notes);
  const std::vector<std::string> distinct(std::from_range, std::set(std::from_range, namespaces));

  Sources sources;
  Diagnostics diagnostics;
  std::string draft = first_policy::Writer(cluster, std::move(nodes.groups), policy.notes).write(distinct);
  std::optional<std::string> text =
      format_file(sources, sources.add("policy.kq", std::move(draft)), diagnostics);
  if (!text) return std::unexpected(first_error(diagnostics, sources));
  policy.text = std::move(*text);
  return policy;
}

}  // namespace kueuec
