#include "verifier/staging.h"

#include "verifier/random_script.h"

namespace kueuec::verifier {

Amount largest_request(const World& world, QueueId queue, ResourceId resource) {
  const ResourceList& bounds = world.given().queues[std::to_underlying(queue)].traffic.largest;
  const auto bound = bounds.find(world.table().resources[resource]);
  return bound == bounds.end() ? Amount::largest_request() : bound->second.as_request(bound->first);
}

void use_up(Rehearsal& rehearsal, QueueId queue, Cell cell, std::int32_t priority) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  const Amount ceiling = table.slots[table.find_slot(table.queues[queue].holder, cell)].ceiling;
  const Amount size = std::min(ceiling, largest_request(world, queue, cell.resource));
  if (world.tenancy(queue).is_narrowed || size.is_zero() || ceiling.units() / size.units() > max_jobs) return;
  const auto take = [&](Amount amount, Int128 copies) {
    move_in(rehearsal, {make_job(world, queue, {{cell, amount}}, priority),
                        static_cast<std::size_t>(copies),
                        {cell.flavor}});
  };
  take(size, ceiling.units() / size.units());
  if (const Amount rest(ceiling.units() % size.units()); rest.is_positive()) take(rest, 1);
}

bool stumble_upon(Rehearsal& rehearsal, std::span<const QueueId> queues,
                  const std::function<bool()>& is_shown) {
  constexpr int scripts = 120;
  constexpr int steps = 12;
  constexpr std::size_t most_queues = 6;
  RandomScript random(rehearsal, 1);
  for (int script = 0; script < scripts; ++script) {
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
