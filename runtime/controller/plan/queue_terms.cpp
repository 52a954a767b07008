#include "runtime/controller/plan/queue_terms.h"

#include <algorithm>
#include <ranges>

#include "compiler/table/eligibility.h"

namespace kueuec::controller {
namespace {

LocalQueueId route_of(const Value& workload, const Table& table) {
  return table.find_local_queue(kube::namespace_of(workload), workload["spec"]["queueName"].text());
}

template <class Applies>
std::vector<std::string> checks_where(const Table::Queue& queue, Applies applies) {
  std::vector<std::string> names;
  for (const Table::Check& check : queue.checks) {
    if (check.flavors.empty() || applies(check)) names.push_back(check.name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

std::vector<std::string> checks_for(const Admission& admission, const Table& table) {
  const auto is_assigned = [&](FlavorId flavor) {
    return std::ranges::any_of(admission.pod_sets, [&](const PodSetAssignment& pod_set) {
      return std::ranges::contains(pod_set.flavors | std::views::values, table.flavors[flavor].name);
    });
  };
  return checks_where(table.queues[table.find_queue(admission.queue)], [&](const Table::Check& check) {
    return std::ranges::any_of(check.flavors, is_assigned);
  });
}

std::vector<std::string> unplaced_pod_sets(const Admission& grant, const Workload& workload,
                                           const Table& table) {
  const bool places_all = table.queues[table.find_queue(grant.queue)].every_flavor_has_topology;
  std::vector<std::string> names;
  for (const auto& [assignment, pod_set] : std::views::zip(grant.pod_sets, workload.pod_sets)) {
    if (assignment.count > 0 && assignment.domains.empty() &&
        (places_all || pod_set.topology.asks_for_placement()))
      names.push_back(assignment.name);
  }
  return names;
}

bool has_lost_its_topology(const ObservedState& observed, const Table& table) {
  const std::map<std::string, Labels> delayed = pod_sets_to_place(*observed.workload);
  const WorkloadObject& object = observed.object;
  for (const auto& [assignment, pod_set] :
       std::views::zip(object.admission->pod_sets, object.workload.pod_sets)) {
    const auto can_place = [&](const std::string& name) {
      const FlavorId flavor = table.find_flavor(name);
      return is_set(flavor) && is_set(table.flavors[flavor].topology) &&
             has_levels(table.topologies[table.flavors[flavor].topology], pod_set.topology);
    };
    if (delayed.contains(assignment.name) &&
        std::ranges::none_of(assignment.flavors | std::views::values, can_place))
      return true;
  }
  return false;
}

std::vector<std::string> checks_ahead(const Value& workload, const Table& table) {
  const QueueId id = table.open_queue(route_of(workload, table));
  if (!is_set(id)) return {};
  const Table::Queue& queue = table.queues[id];
  return checks_where(queue, [&](const Table::Check& check) {
    auto flavors = queue.groups | std::views::transform(&Table::Group::flavors) | std::views::join;
    return std::ranges::all_of(flavors,
                               [&](FlavorId flavor) { return std::ranges::contains(check.flavors, flavor); });
  });
}

std::optional<Eviction> stop_of_queue(const ObservedState& observed, StopPolicy least, const Table& table) {
  const LocalQueueId local_queue = route_of(*observed.workload, table);
  if (is_set(local_queue) && table.local_queues[local_queue].stop.value >= least)
    return Eviction{EvictionReason::LocalQueueStopped, "Its LocalQueue is stopped"};
  QueueId queue = is_set(local_queue) ? table.local_queues[local_queue].queue : no_id<QueueId>;
  if (observed.object.admission) queue = table.find_queue(observed.object.admission->queue);
  if (is_set(queue) && table.queues[queue].stop.value >= least)
    return Eviction{EvictionReason::QueueStopped, "Its ClusterQueue is stopped"};
  return std::nullopt;
}

}  // namespace kueuec::controller
