#include "verifier/context/version_doubts.h"

#include <ranges>

#include <fmt/format.h>

namespace kueuec::verifier {
namespace {

using enum KueueVersion;

/// The first feature in use that is not decided as the engine does.
class VersionDoubt {
 public:
  explicit VersionDoubt(KueueVersion version) : version_(version) {}

  void before(KueueVersion first, bool is_used, std::string_view feature) {
    note(version_ < first && is_used, feature);
  }
  void since(KueueVersion first, bool is_used, std::string_view feature) {
    note(version_ >= first && is_used, feature);
  }
  std::string text() && { return std::move(text_); }

 private:
  void note(bool differs, std::string_view feature) {
    if (differs && text_.empty())
      text_ = fmt::format("what Kueue {} does with {} is not modelled", spell(version_), feature);
  }

  KueueVersion version_;
  std::string text_;
};

bool has_uneven_slices(const PodSetSpec& pods) {
  return std::ranges::any_of(pods.topology.slices,
                             [&](const SliceConstraint& slice) { return pods.count % slice.size != 0; });
}

bool has_unlike_leader(const WorkloadSpec& spec) {
  return std::ranges::any_of(spec.pod_sets, [&](const PodSetSpec& one) {
    return !one.topology.group.empty() && std::ranges::any_of(spec.pod_sets, [&](const PodSetSpec& other) {
      return other.topology.group == one.topology.group &&
             (other.nodes != one.nodes || !other.topology.slices.empty());
    });
  });
}

}  // namespace

std::string doubt_about_version(const VerificationContext& context, const Table::QuotaNode& quota_node) {
  const Table& table = context.table();
  const Configuration& configuration = context.given().configuration();
  VersionDoubt doubt(table.kueue_version);
  for (const Table::Quota& quota : quota_node.quotas) {
    doubt.before(V018, quota.nominal.value.is_unlimited(), "quota beyond 64 bits");
    doubt.since(V020, quota.nominal.value.is_unlimited() && quota.lending_limit,
                "a limit on lending quota beyond 64 bits");
  }
  if (!is_set(quota_node.queue)) return std::move(doubt).text();
  const Table::Queue& queue = table.queues[quota_node.queue];
  const bool preempts_alone =
      !is_set(quota_node.parent) && table.decision(quota_node.queue, PreemptionScope::Own).allows_anything();
  doubt.before(preempts_alone ? V018 : V015, table.has_fair_sharing(), "fair sharing");
  doubt.before(
      V018,
      std::ranges::any_of(queue.groups, [](const Table::Group& group) { return group.flavors.size() > 1; }),
      "a choice of flavors");
  doubt.before(V018, queue.preference != FlavorPreference::Borrowing, "`PreemptionOverBorrowing`");
  doubt.before(V018, queue.orders_by_usage, "admission fair sharing");
  doubt.before(V018, queue.some_flavor_has_topology, "a topology");
  doubt.before(V018, !queue.checks.empty(), "admission checks");
  doubt.before(V018, !configuration.transformations.empty(), "transformations");
  doubt.before(V019, !configuration.device_mappings.empty(), "device claims");
  doubt.before(V019, configuration.ignore_undeclared, "`IgnoreUndeclared`");
  return std::move(doubt).text();
}

std::string doubt_about_version(const VerificationContext& context, const Sample& sample) {
  const Table& table = context.table();
  const auto is_kind = [&](std::string_view prefix) {
    return std::ranges::any_of(sample.workload.frameworks,
                               [&](const std::string& name) { return name.starts_with(prefix); });
  };
  VersionDoubt doubt(table.kueue_version);
  doubt.before(V015, is_kind("pod"), "plain pods");
  doubt.before(V018, sample.management == Management::NamespaceNotManaged,
               "a job in a namespace that it does not manage");
  doubt.before(V019, is_kind("ray.io/") || is_kind("trainer.kubeflow.org/") || is_kind("sparkoperator"),
               "this kind of job");
  doubt.before(V019, sample.spec.pod_sets.size() > 8, "so many pod sets");
  for (const PodSet& pod_set : sample.workload.pod_sets) {
    doubt.before(V017, pod_set.pod.whole_pod.has_value(), "pod-level resources");
    doubt.before(V019, !pod_set.pod.claims.empty(), "device claims");
  }
  for (const PodSetSpec& pods : sample.spec.pod_sets) {
    doubt.before(V016, std::ranges::any_of(std::views::values(pods.requests), &Amount::is_zero),
                 "a request of zero");
    doubt.before(V019, pods.topology.slices.size() > 1, "layers of slices");
  }
  if (!is_set(sample.queue)) return std::move(doubt).text();
  for (const Table::Quota& quota : table.quota_node_of(sample.queue).quotas) {
    const FlavorId flavor = quota.flavor_resource.flavor;
    if (!context.places_on_given_nodes(flavor)) continue;
    doubt.since(V020, !table.topologies[table.flavors[flavor].topology].ends_in_hosts(),
                "a topology that does not end in hosts");
    doubt.since(V020, std::ranges::any_of(sample.spec.pod_sets, has_uneven_slices),
                "a last slice that is not full");
    doubt.since(V020, has_unlike_leader(sample.spec), "a group of pod sets that differ in nodes or slices");
  }
  return std::move(doubt).text();
}

}  // namespace kueuec::verifier
