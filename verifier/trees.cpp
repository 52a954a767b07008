#include "verifier/trees.h"

#include <set>

#include "verifier/circuits.h"
#include "verifier/situation.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t small_tree = 8;
constexpr std::size_t plots_for_a_tree = 10'000;
/// For all the hunts of a run together, unless that would leave each with too few.
constexpr std::size_t plots_for_a_run = 200'000;
constexpr std::size_t fewest_plots = 100;

std::vector<QueueId> company_of(const World& world, QueueId queue) {
  const std::vector<QueueId>& tree = world.live_queues(world.table().holder_of(queue).root);
  if (tree.size() <= small_tree) return tree;
  // A queue's nearest neighbours, and the nearest with each habit that makes trouble.
  std::vector<QueueId> neighbours = neighbours_of(world, queue);
  std::ranges::rotate(neighbours, std::ranges::upper_bound(neighbours, queue));
  std::set<QueueId> company = {queue};
  for (const auto habit : {&Habits::borrows, &Habits::evicts_others, &Habits::evicts_own}) {
    const auto found = std::ranges::find_if(neighbours, [&](QueueId other) {
      return world.tenancy(other).habits.*habit && !company.contains(other);
    });
    if (found != neighbours.end()) company.insert(*found);
  }
  for (const QueueId other : neighbours) {
    if (company.size() > 4) break;
    company.insert(other);
  }
  return {std::from_range, company};
}

}  // namespace

const CycleGraph* Trees::graph(Rehearsal& rehearsal, HolderId root) {
  const std::optional<CycleGraph>& graph =
      graphs_.get(root, [&] { return CycleGraph::build(rehearsal, root); });
  return graph ? &*graph : nullptr;
}

const Unrest& Trees::unrest(Rehearsal& rehearsal, HolderId root) {
  return unrests_.get(root, [&] {
    Unrest unrest = find_unrest(rehearsal.world(), root);
    const CycleGraph* cycles = unrest.preempting.empty() ? nullptr : graph(rehearsal, root);
    return cycles && always_settles(*cycles) ? Unrest() : unrest;
  });
}

Hunt& Trees::hunt(const World& world, QueueId queue, Hunt::Jobs jobs) {
  const std::vector<QueueId> company = company_of(world, queue);
  if (std::ranges::all_of(company, [&](QueueId other) { return world.tenancy(other).is_narrowed; }))
    jobs = Hunt::Jobs::Samples;
  const bool is_whole_tree = company.size() == world.live_queues(world.table().holder_of(queue).root).size();
  const std::size_t share =
      plots_for_a_run * (is_whole_tree ? company.size() : 1) / world.table().queues.size();
  const std::size_t budget = std::clamp(share, fewest_plots, plots_for_a_tree);

  return *hunts_.get({company, jobs}, [&] { return std::make_unique<Hunt>(world, company, jobs, budget); });
}

}  // namespace kueuec::verifier
