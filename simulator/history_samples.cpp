#include "simulator/history_samples.h"

#include <fmt/format.h>

#include "simulator/simulation.h"

namespace kueuec::simulator {

std::vector<verifier::ObservedLoop> add_history(Policy& policy, const Load& load, unsigned threads) {
  // The verifier adds delays of its own to the loops that it is shown.
  const Simulation simulation = Simulator(policy, load, no_delays).run(load, threads);
  Store<KindId, std::size_t> positions(load.kinds.size());
  for (const KindId kind : simulation.kinds_with_a_queue) {
    positions[kind] = policy.samples.size();
    Workload& sample = policy.samples.emplace_back(bind(load.kinds[kind], policy));
    // A row of a table has no name, and the name of one job does not stand for its kind.
    sample.meta.name = fmt::format("history-{}", std::to_underlying(kind) + 1);
  }
  std::vector<verifier::ObservedLoop> loops;
  for (const Snapshot& snapshot : simulation.loops) {
    verifier::ObservedLoop& loop = loops.emplace_back();
    for (const auto& [kind, admission] : snapshot) loop.push_back({positions[kind], admission});
  }
  return loops;
}

}  // namespace kueuec::simulator
