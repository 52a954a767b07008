#include "verifier/search/random_script.h"

namespace kueuec::verifier {

Amount RandomScript::amount_for(QueueId queue, Cell cell) {
  const Table& table = rehearsal_.world().table();
  const Table::Slot& slot = table.slots[table.find_slot(table.queues[queue].holder, cell)];
  const Amount unit = round_unit(table.resources[cell.resource]);
  const Amount ceiling = std::min(slot.ceiling, Amount::largest_request());
  const Amount nominal = std::min(slot.total, ceiling);
  const auto part_of = [&](Amount whole) {
    const Int128 units = std::max<Int128>(whole.units() / unit.units(), 1);
    return Amount(unit.units() * (1 + static_cast<Int128>(below(static_cast<std::size_t>(units)))));
  };
  const std::array sizes = {unit,
                            nominal,
                            nominal - rehearsal_.usage(queue, cell),
                            part_of(nominal),
                            part_of(nominal),
                            part_of(ceiling),
                            ceiling};
  const Amount size = sizes[below(sizes.size())];
  return size.is_positive() ? size : unit;
}

Job RandomScript::job_for(QueueId queue) {
  const World& world = rehearsal_.world();
  const Table& table = world.table();
  const Tenancy& tenancy = world.tenancy(queue);
  if (!tenancy.samples.empty() && (tenancy.is_narrowed || below(3) == 0)) {
    const Sample& sample = *tenancy.samples[below(tenancy.samples.size())];
    if (tenancy.is_narrowed || sample.is_let_in) return copy_of(sample);
  }
  std::map<Cell, Amount> amounts;
  for (const Table::Group& group : table.queues[queue].groups) {
    const FlavorId flavor = group.flavors[below(group.flavors.size())];
    // About two resources of each group, however many it has.
    for (const ResourceId resource : group.resources) {
      if (resource != table.pods && below(group.resources.size() + 1) < 2)
        amounts[{flavor, resource}] = amount_for(queue, {flavor, resource});
    }
  }
  Job job = make_job(world, queue, amounts, 100 * static_cast<std::int32_t>(below(3)));
  if (below(2) == 0) untie(job.made_up.pod_sets.front());
  return job;
}

void RandomScript::step(std::span<const QueueId> queues) {
  std::vector<JobId> finish;
  const bool finishes = below(3) == 0;
  for (const JobId job : rehearsal_.script().jobs.ids()) {
    // Waiting jobs leave more often, so that queues do not stay clogged.
    if (finishes && rehearsal_.is_present(job) && below(rehearsal_.is_waiting(job) ? 2 : 4) == 0)
      finish.push_back(job);
  }
  std::vector<Job> submit;
  for (std::size_t count = below(3) + (finish.empty() ? 1 : 0); count > 0; --count)
    submit.push_back(job_for(queues[below(queues.size())]));
  rehearsal_.step(std::move(submit), std::move(finish));
}

}  // namespace kueuec::verifier
