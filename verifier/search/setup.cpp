#include "verifier/search/setup.h"

#include "verifier/search/random_script.h"
#include "verifier/simulation/job_groups.h"

namespace kueuec::verifier {

void use_up(Simulator& simulator, QueueId queue, FlavorResource flavor_resource, std::int32_t priority) {
  const VerificationContext& context = simulator.context();
  const Table& table = context.table();
  const Amount potential_available =
      table.slots[table.find_slot(table.queues[queue].quota_node, flavor_resource)].potential_available;
  if (context.traffic(queue).is_narrowed || potential_available.is_zero() ||
      potential_available > Amount::largest_request())
    return;
  for (const JobGroup& job_group :
       jobs_holding(context, queue, {{flavor_resource, potential_available}}, priority))
    admit_group(simulator, job_group);
}

void fill_with(Simulator& simulator, const Sample& sample) {
  constexpr std::size_t largest_batch = 128;
  for (std::size_t batch = 2; batch <= largest_batch && simulator.has_settled(); batch *= 4) {
    std::vector<JobId> waiting = simulator.step(std::vector(batch, copy_of(sample)));
    std::erase_if(waiting, [&](JobId job) { return !simulator.is_waiting(job); });
    if (waiting.empty()) continue;
    if (simulator.has_settled()) simulator.step({}, waiting);
    return;
  }
}

std::size_t tries_for_each(std::size_t subjects, std::size_t most) {
  constexpr std::size_t few = 32;
  return std::max<std::size_t>(most * few / std::max(subjects, few), 1);
}

bool search_at_random(Simulator& simulator, std::span<const QueueId> queues, std::size_t subjects,
                      const std::function<bool()>& is_shown) {
  const std::size_t scripts = tries_for_each(subjects, 120);
  constexpr int steps = 12;
  constexpr std::size_t most_queues = 6;
  RandomScript random(simulator, 1);
  for (std::size_t script = 0; script < scripts; ++script) {
    // Fewer queues collide more often.
    const std::size_t count = 1 + random.below(std::min(queues.size(), most_queues));
    simulator.reset();
    for (int step = 0; step < steps && simulator.has_settled(); ++step) {
      random.step(queues.first(count));
      if (is_shown()) return true;
    }
  }
  return false;
}

}  // namespace kueuec::verifier
