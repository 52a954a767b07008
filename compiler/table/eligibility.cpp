#include "compiler/table/eligibility.h"

#include <algorithm>

#include <fmt/format.h>

namespace kueuec {

bool has_levels(const Table::Topology& topology, const TopologyRequest& request) {
  const auto is_known = [&](const std::string& level) {
    return level.empty() || std::ranges::contains(topology.levels, level);
  };
  return is_known(request.required) && is_known(request.preferred) &&
         std::ranges::all_of(request.slices, is_known, &SliceConstraint::level);
}

bool lets_in(const Table::Flavor& flavor, const NodeConstraints& nodes) {
  return find_untolerated(flavor.taints, nodes.tolerations, flavor.tolerations) == nullptr &&
         nodes.selects_flavor(flavor.labels);
}

std::string_view find_topology_mismatch(const Table& table, const Offer& offer, const PodSetSpec& pod_set) {
  const TopologyId topology = table.flavors[offer.flavor].topology;
  if (!pod_set.topology.asks_for_placement()) {
    return !is_set(topology) || offer.queue.every_flavor_has_topology
               ? ""
               : "it is only for pods that ask for a topology";
  }
  if (is_set(topology))
    return has_levels(table.topologies[topology], pod_set.topology)
               ? ""
               : "its topology lacks a level that the pods ask for";
  // A flavor that only stands for credits, which no pod takes of a node, needs no topology.
  const auto is_on_node = [&](ResourceId resource) {
    return pod_set.room_requests().contains(table.resources[resource]);
  };
  return std::ranges::any_of(offer.group.resources, is_on_node) ? "it has no topology, which the pods ask for"
                                                                : "";
}

std::string why_unsuitable(const Table& table, const Offer& offer, const PodSetSpec& pod_set) {
  const Table::Flavor& flavor = table.flavors[offer.flavor];
  if (lets_in(flavor, pod_set.nodes)) return std::string(find_topology_mismatch(table, offer, pod_set));
  const Taint* taint = find_untolerated(flavor.taints, pod_set.nodes.tolerations, flavor.tolerations);
  return taint ? fmt::format("the pods do not tolerate its taint `{}`", taint->str())
               : "its labels do not match the pods' node selector or affinity";
}

}  // namespace kueuec
