#include "verifier/cheated.h"

#include "verifier/random_script.h"

namespace kueuec::verifier {

std::optional<std::vector<Cell>> find_home(Rehearsal& rehearsal, JobId job) {
  const Table& table = rehearsal.world().table();
  const QueueId queue = rehearsal.script().jobs[job].queue;
  std::vector<Cell> cells;
  for (const Table::Group& group : table.queues[queue].groups) {
    const GroupDemand demand = demand_on(table, queue, group, rehearsal.spec(job));
    const auto is_home = [&](std::size_t position) {
      return demand.all_can_use(position) && std::ranges::all_of(demand.amounts, [&](const auto& request) {
               const Cell cell{group.flavors[position], request.first};
               return rehearsal.usage(queue, cell) + request.second <=
                      table.find_quota(table.queues[queue].holder, cell)->nominal.value;
             });
    };
    std::size_t position = 0;
    while (position < group.flavors.size() && !is_home(position)) ++position;
    if (position == group.flavors.size()) return std::nullopt;
    for (const auto& [resource, amount] : demand.amounts)
      cells.push_back({group.flavors[position], resource});
  }
  return cells;
}

std::optional<JobId> find_entitled(Rehearsal& rehearsal, QueueId queue) {
  std::optional<JobId> waiting;
  for (const JobId job : rehearsal.script().jobs.ids()) {
    if (rehearsal.script().jobs[job].queue == queue && rehearsal.is_waiting(job) &&
        std::exchange(waiting, job))
      return std::nullopt;
  }
  if (!waiting) return std::nullopt;
  const Sample* sample = rehearsal.script().jobs[*waiting].sample;
  const WorkloadSpec& spec = rehearsal.spec(*waiting);
  if ((sample && !sample->is_let_in) || !spec.invalid.empty() ||
      !is_covered(rehearsal.world().table(), queue, spec))
    return std::nullopt;
  const std::optional<std::vector<Cell>> home = find_home(rehearsal, *waiting);
  if (!home || home->empty()) return std::nullopt;
  // Whether a job's own demands on nodes can be met is not a question about quota.
  return rehearsal.explain(*waiting).cause == Explanation::Cause::NoRoomOnNodes ? std::nullopt : waiting;
}

bool search_for_cheated(Rehearsal& rehearsal, QueueId queue, std::uint64_t seed, int scripts) {
  constexpr int steps = 8;
  const std::vector<QueueId>& tree =
      rehearsal.world().live_queues(rehearsal.world().table().holder_of(queue).root);
  RandomScript random(rehearsal, seed);
  for (int script = 0; script < scripts; ++script) {
    const std::array queues = {queue, tree[random.below(tree.size())], tree[random.below(tree.size())],
                               tree[random.below(tree.size())]};
    rehearsal.reset();
    for (int step = 0; step < steps && rehearsal.has_settled(); ++step) {
      random.step(queues);
      if (find_cheated(rehearsal, queue)) return true;
    }
  }
  return false;
}

}  // namespace kueuec::verifier
