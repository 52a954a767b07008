#include "verifier/search/fragmentation.h"

#include "verifier/search/setup.h"
#include "verifier/simulation/denial.h"

namespace kueuec::verifier {
namespace {

/// Pods that each take more than half of a node get one each, and leave none whole.
void take_half_of_each_node(Simulator& simulator, QueueId queue, FlavorResource flavor_resource) {
  constexpr std::int32_t out_of_reach = 1000;
  constexpr Int128 max_pods = 100'000;
  const VerificationContext& context = simulator.context();
  const Table& table = context.table();
  const auto nominal_of = [&](QueueId other) {
    const SlotId slot = table.find_slot(table.queues[other].quota_node, flavor_resource);
    return is_set(slot) && !context.traffic(other).is_narrowed ? table.slots[slot].total : Amount();
  };
  const Amount node = context.largest_node(flavor_resource);
  const Amount wanted = std::min(node, nominal_of(queue));
  const Amount pod(std::max(node.units() / 2, (node - wanted).units()) + 1);
  simulator.reset();
  if (!wanted.is_positive()) return;

  std::vector<QueueId> queues = neighbours_of(context, queue);
  queues.push_back(queue);
  for (const QueueId other : queues) {
    const Amount quota = nominal_of(other) - (other == queue ? wanted : Amount());
    const auto most = static_cast<std::int32_t>(std::min(quota.units() / pod.units(), max_pods));
    // It has more quota than there are nodes left, so the job is halved until it fits.
    for (std::int32_t left = most, count = most; count > 0; count = std::min(count, left)) {
      const JobId job =
          simulator
              .step({make_job(context, other, {{flavor_resource, pod.times(count)}}, out_of_reach, count)})
              .front();
      if (simulator.admission(job)) {
        left -= count;
      } else {
        simulator.step({}, {job});
        count /= 2;
      }
    }
  }
  simulator.step({make_job(context, queue, {{flavor_resource, wanted}}, 0)});
}

}  // namespace

std::optional<JobId> fragment_nodes(Simulator& simulator, QueueId queue) {
  const VerificationContext& context = simulator.context();
  const QuotaNodeId owner = context.table().queues[queue].quota_node;
  Simulator empty(context);
  const auto is_shown = [&] {
    const std::optional<JobId> job =
        simulator.has_settled() ? find_entitled(simulator, owner, Obstacle::Nodes) : std::nullopt;
    return job && is_admitted_alone(empty, simulator.script().jobs[*job]);
  };
  const auto works_on = [&](FlavorResource flavor_resource) {
    if (!context.places_on_given_nodes(flavor_resource.flavor)) return false;
    take_half_of_each_node(simulator, queue, flavor_resource);
    return is_shown();
  };

  std::vector<QueueId> queues = {queue};
  queues.append_range(neighbours_of(context, queue));
  if (std::ranges::none_of(flavor_resources_worth_telling(context.table(), queue), works_on) &&
      !search_at_random(simulator, queues, context.table().queues.size(), is_shown))
    return std::nullopt;
  simulator.shrink(is_shown);
  return find_entitled(simulator, owner, Obstacle::Nodes);
}

}  // namespace kueuec::verifier
