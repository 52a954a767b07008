#include "verifier/context/node_reach.h"

namespace kueuec::verifier {

bool may_run_on(const NodePool& pool, const Table::Flavor& flavor, const NodeConstraints& pod) {
  return pool.schedulable && has_all(pool.meta.labels, flavor.labels) &&
         pod.selects_node(pool.meta.name, pool.meta.labels) &&
         find_untolerated(pool.taints, pod.tolerations, flavor.tolerations) == nullptr;
}

bool is_advertised(std::span<const NodePool> pools, std::string_view resource) {
  return std::ranges::any_of(pools,
                             [&](const NodePool& pool) { return pool.allocatable.contains(resource); });
}

}  // namespace kueuec::verifier
