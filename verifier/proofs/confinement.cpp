#include "verifier/proofs/confinement.h"

#include <ranges>

#include "verifier/simulation/denial.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_combinations = 256;

/// Each flavor of a group that the queue can hold anything of, with the most telling such resource.
std::vector<FlavorResource> choices_in(const VerificationContext& context, QueueId queue,
                                       const Table::Group& group) {
  const Table& table = context.table();
  std::vector<FlavorResource> choices;
  for (const FlavorResource choice : flavor_resources_worth_telling(table, queue)) {
    const SlotId slot = table.find_slot(table.queues[queue].quota_node, choice);
    if (table.queues[queue].group_of(choice.resource) == &group &&
        table.slots[slot].potential_available.is_positive() &&
        !std::ranges::contains(choices, choice.flavor, &FlavorResource::flavor))
      choices.push_back(choice);
  }
  return choices;
}

void submit_copies(Simulator& simulator, const Sample& sample, const std::function<bool()>& is_enough) {
  for (std::size_t count = 1; simulator.script().jobs.size() + count <= max_jobs && !is_enough();
       count *= 2) {
    std::vector<JobId> waiting = simulator.step(std::vector(count, copy_of(sample)));
    std::erase_if(waiting, [&](JobId job) { return !simulator.is_waiting(job); });
    if (waiting.empty()) continue;
    simulator.step({}, std::move(waiting));
    return;
  }
}

void submit_made_up(Simulator& simulator, const Confinement& confinement) {
  const Table& table = simulator.context().table();
  const Table::Queue& queue = table.queues[confinement.queue];
  std::map<FlavorResource, Amount> amounts;
  for (const FlavorResource flavor_resource : confinement.flavor_resources) {
    const Amount free =
        available_under(simulator.cluster().engine(), table.quota_nodes[queue.quota_node].root,
                        table.find_slot(queue.quota_node, flavor_resource));
    if (!free.is_positive()) return;
    amounts[flavor_resource] =
        std::min(free, amounts.empty() ? Amount::largest_request()
                                       : round_unit(table.resources[flavor_resource.resource]));
  }
  simulator.step({make_job(simulator.context(), confinement.queue, amounts, 0)});
}

}  // namespace

std::optional<std::vector<Confinement>> find_confinements(const VerificationContext& context,
                                                          const NodeCapacity& capacity,
                                                          const std::set<QuotaNodeId>& roots,
                                                          FlavorResource flavor_resource) {
  const Table& table = context.table();
  const Pools unconfined = capacity.reach_of(table.flavors[flavor_resource.flavor], nullptr);
  std::vector<Confinement> all;
  for (const QueueId queue :
       roots | std::views::transform([&](QuotaNodeId root) -> const std::vector<QueueId>& {
         return context.live_queues(root);
       }) | std::views::join) {
    if (context.traffic(queue).is_narrowed || !context.can_hold(queue, flavor_resource)) continue;
    std::vector<std::vector<FlavorResource>> combinations = {{flavor_resource}};
    for (const Table::Group& group : table.queues[queue].groups) {
      if (&group == table.queues[queue].group_of(flavor_resource.resource)) continue;
      const std::size_t so_far = combinations.size();
      for (const FlavorResource choice : choices_in(context, queue, group)) {
        for (std::size_t index = 0; index < so_far; ++index) {
          std::vector<FlavorResource> longer = combinations[index];
          longer.push_back(choice);
          combinations.push_back(std::move(longer));
        }
      }
      if (combinations.size() > max_combinations) return std::nullopt;
    }
    for (std::vector<FlavorResource>& combination : combinations | std::views::drop(1)) {
      const std::vector<FlavorId> flavors(std::from_range,
                                          combination | std::views::transform(&FlavorResource::flavor));
      if (Pools reach = capacity.reach_of(table, flavors, nullptr); !unconfined.subsetOf(reach))
        all.push_back({queue, std::move(combination), std::move(reach)});
    }
  }
  return all;
}

Term split_by_confinement(smt::Solver& solver, const NodeDemand& demand,
                          std::span<const Confinement> confinements, std::vector<NodeDemand>& demands) {
  std::vector<Pools> reaches;
  std::vector<Term> parts;
  for (const Confinement& confinement : confinements) {
    if (std::ranges::contains(reaches, confinement.reach)) continue;
    demands.push_back({demand.flavor, reaches.emplace_back(confinement.reach),
                       parts.emplace_back(solver.new_integer({}, beyond_any_usage))});
  }
  solver.require(solver.sum(parts) <= demand.amount);
  return demand.amount - solver.sum(parts);
}

bool fill_confined(Simulator& simulator, std::span<const Confinement> confinements, const Pools& pools,
                   bool makes_up_jobs, const std::function<bool()>& is_enough) {
  simulator.reset();
  for (const Confinement& confinement : confinements) {
    if (!confinement.reach.subsetOf(pools)) continue;
    if (makes_up_jobs) submit_made_up(simulator, confinement);
    for (const Sample* sample : simulator.context().traffic(confinement.queue).samples) {
      const auto can_get = [&](FlavorResource wanted) {
        return std::ranges::contains(sample->flavors, wanted.flavor);
      };
      if (!makes_up_jobs && std::ranges::all_of(confinement.flavor_resources, can_get))
        submit_copies(simulator, *sample, is_enough);
    }
    if (is_enough()) return true;
  }
  return false;
}

}  // namespace kueuec::verifier
