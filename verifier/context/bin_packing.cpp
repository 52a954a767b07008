// First fit finds most packings, sums rule most others out, and Z3 decides the small cases that remain.

#include "verifier/context/bin_packing.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "verifier/smt/smt.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_packing_variables = 128;

/// A node that states no number of pods takes any.
Amount empty_room(const NodePool& pool, const std::string& resource) {
  const auto quantity = pool.allocatable.find(resource);
  if (quantity != pool.allocatable.end()) return quantity->second.as_request(resource);
  return resource == pods_resource ? Amount::largest_request() : Amount();
}

/// Some nodes of one pool that have all been given the same.
struct AlikeNodes {
  const NodePool* pool;
  std::int64_t count;
  Amounts taken;

  std::int64_t room_on_each(const PodGroup& group) const {
    Int128 most = group.count;
    for (const auto& [resource, each] : group.requests) {
      const Amount left =
          empty_room(*pool, resource) - (taken.contains(resource) ? taken.at(resource) : Amount());
      if (each.is_positive()) most = std::min(most, left.units() / each.units());
    }
    return static_cast<std::int64_t>(most);
  }

  /// Takes out so many nodes, and gives each so many pods.
  AlikeNodes split_off(std::int64_t nodes, std::int64_t pods, const PodGroup& group) {
    count -= nodes;
    AlikeNodes part{pool, nodes, taken};
    for (const auto& [resource, each] : group.requests)
      part.taken[resource] += each.times(static_cast<std::int32_t>(pods));
    return part;
  }
};

std::vector<AlikeNodes> empty_nodes(std::span<const PodGroup> groups) {
  std::vector<const NodePool*> pools(std::from_range,
                                     groups | std::views::transform(&PodGroup::pools) | std::views::join);
  std::ranges::sort(pools);
  pools.erase(std::ranges::unique(pools).begin(), pools.end());
  return {std::from_range,
          pools | std::views::transform([](const NodePool* pool) { return AlikeNodes{pool, pool->count}; })};
}

bool may_use(const PodGroup& group, const AlikeNodes& nodes) {
  return std::ranges::binary_search(group.pools, nodes.pool);
}

bool fits_first(std::span<const PodGroup> groups) {
  std::vector<AlikeNodes> nodes = empty_nodes(groups);
  for (const PodGroup& group : groups) {
    std::int64_t left = group.count;
    for (std::size_t index = 0, known = nodes.size(); index < known && left > 0; ++index) {
      const std::int64_t each = may_use(group, nodes[index]) ? nodes[index].room_on_each(group) : 0;
      while (each > 0 && left > 0 && nodes[index].count > 0) {
        const std::int64_t pods = std::min(each, left);
        const std::int64_t filled = std::min(nodes[index].count, left / pods);
        nodes.push_back(nodes[index].split_off(filled, pods, group));
        left -= filled * pods;
      }
    }
    if (left > 0) return false;
  }
  return true;
}

bool exceeds_in_sum(std::span<const PodGroup> groups) {
  Amounts wanted;
  for (const PodGroup& group : groups) {
    for (const auto& [resource, each] : group.requests) wanted[resource] += each.times(group.count);
  }
  for (const AlikeNodes& nodes : empty_nodes(groups)) {
    for (auto& [resource, amount] : wanted)
      amount -= empty_room(*nodes.pool, resource).times(nodes.pool->count);
  }
  return std::ranges::any_of(wanted | std::views::values, &Amount::is_positive);
}

smt::Answer solve_packing(std::span<const PodGroup> groups, smt::SolverCache& solver_cache) {
  smt::Solver solver(solver_cache);
  std::vector<std::vector<smt::Term>> placed(groups.size());
  std::vector<smt::Term> conditions;
  std::size_t variables = 0;
  for (const AlikeNodes& nodes : empty_nodes(groups)) {
    for (std::int64_t node = 0; node < nodes.count; ++node) {
      std::map<std::string, std::vector<smt::Term>> taken;
      for (const auto [group, counts] : std::views::zip(groups, placed)) {
        if (!may_use(group, nodes)) continue;
        if (++variables > max_packing_variables) return smt::Answer::GaveUp;
        counts.push_back(solver.new_integer(Amount(), Amount(nodes.room_on_each(group))));
        for (const auto& [resource, each] : group.requests) taken[resource].push_back(each * counts.back());
      }
      for (const auto& [resource, terms] : taken)
        conditions.push_back(solver.sum(terms) <= empty_room(*nodes.pool, resource));
    }
  }
  for (const auto [group, counts] : std::views::zip(groups, placed))
    conditions.push_back(solver.sum(counts) >= Amount(group.count));
  return solver.decide(solver.all(conditions));
}

}  // namespace

std::int64_t room_for(const PodGroup& group) {
  std::int64_t room = 0;
  for (const AlikeNodes& nodes : empty_nodes({&group, 1}))
    room = std::min<std::int64_t>(room + nodes.count * nodes.room_on_each(group), group.count);
  return room;
}

smt::Answer can_pack(std::span<const PodGroup> groups, smt::SolverCache& solver_cache) {
  std::vector<PodGroup> ordered(std::from_range, groups);
  // Those that have the least room to spare go first.
  std::ranges::stable_sort(ordered, {}, [](PodGroup group) {
    const auto count =
        static_cast<double>(std::exchange(group.count, std::numeric_limits<std::int32_t>::max()));
    return static_cast<double>(room_for(group)) / count;
  });
  if (fits_first(ordered) || fits_first(groups)) return smt::Answer::Possible;
  if (std::ranges::any_of(groups, [](const PodGroup& group) { return room_for(group) < group.count; }) ||
      exceeds_in_sum(groups))
    return smt::Answer::Impossible;
  return solve_packing(groups, solver_cache);
}

}  // namespace kueuec::verifier
