#include "tests/engine/simulated.h"

#include <catch2/catch_test_macros.hpp>

namespace kueuec::testing {

Simulated::Simulated(std::string_view policy, std::vector<Submission> jobs, simulator::Delays delays,
                     std::string_view objects)
    : built_(build(policy, objects)) {
  simulator::Load load;
  for (const Workload& sample : built_.policy.samples) load.kinds.add(sample);
  std::ranges::stable_sort(jobs, {}, &Submission::at);
  for (const Submission& submission : jobs) {
    load.arrivals.push_back(
        {Instant{submission.at}, static_cast<std::int32_t>(submission.length), kind_of(submission.workload)});
    load.end = std::max(load.end, Instant{submission.at + submission.length});
  }
  std::vector<const simulator::Arrival*> arrivals;
  arrivals.reserve(jobs.size());
  for (const simulator::Arrival& arrival : load.arrivals) arrivals.push_back(&arrival);

  records_.tallies.items().resize(load.kinds.size());
  records_.meters.items().resize(built_.table->slots.size());
  records_.obstacles.items().resize(built_.table->queues.size());
  records_.first_loops[arrivals.front()];
  const verifier::VerificationContext context(built_.policy, {});
  simulator::Runner(context, load, records_, delays).run(arrivals, [] {});

  for (simulator::Meter& meter : records_.meters) meter.set({}, load.end, load);
  for (simulator::JobCounts& tally : records_.tallies) {
    std::ranges::sort(tally.waits);
    all_.add(tally);
  }
}

simulator::KindId Simulated::kind_of(std::string_view workload) const {
  const auto& samples = built_.policy.samples;
  const auto sample =
      std::ranges::find(samples, workload, [](const Workload& each) { return each.meta.name; });
  if (sample == samples.end()) FAIL("there is no workload " << workload);
  return static_cast<simulator::KindId>(sample - samples.begin());
}

const simulator::JobCounts& Simulated::operator[](std::string_view workload) const {
  return records_.tallies[kind_of(workload)];
}

const simulator::Usage& Simulated::gpus(std::string_view queue, std::string_view flavor) const {
  const Table& table = *built_.table;
  const SlotId slot = table.find_slot(table.queues[table.find_queue(queue)].quota_node,
                                      {table.find_flavor(flavor), table.find_resource("gpu")});
  return records_.meters[slot].usage;
}

}  // namespace kueuec::testing
