#include "verifier/search/staging.h"

#include "verifier/search/random_script.h"

namespace kueuec::verifier {

void use_up(Rehearsal& rehearsal, QueueId queue, Cell cell, std::int32_t priority) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  const Amount ceiling = table.slots[table.find_slot(table.queues[queue].holder, cell)].ceiling;
  if (world.tenancy(queue).is_narrowed || ceiling.is_zero() || ceiling > Amount::largest_request()) return;
  for (const Tenant& tenant : tenants_holding(world, queue, {{cell, ceiling}}, priority))
    move_in(rehearsal, tenant);
}

std::size_t tries_for_each(std::size_t subjects, std::size_t most) {
  constexpr std::size_t few = 32;
  return std::max<std::size_t>(most * few / std::max(subjects, few), 1);
}

bool stumble_upon(Rehearsal& rehearsal, std::span<const QueueId> queues, std::size_t subjects,
                  const std::function<bool()>& is_shown) {
  const std::size_t scripts = tries_for_each(subjects, 120);
  constexpr int steps = 12;
  constexpr std::size_t most_queues = 6;
  RandomScript random(rehearsal, 1);
  for (std::size_t script = 0; script < scripts; ++script) {
    // Fewer queues collide more often.
    const std::size_t count = 1 + random.below(std::min(queues.size(), most_queues));
    rehearsal.reset();
    for (int step = 0; step < steps && rehearsal.has_settled(); ++step) {
      random.step(queues.first(count));
      if (is_shown()) return true;
    }
  }
  return false;
}

}  // namespace kueuec::verifier
