#include "cli/simulations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/inputs.h"
#include "cli/progress.h"
#include "simulator/perturbation.h"

namespace kueuec::cli {

std::string title_of(const PolicyArguments& given, const PolicyArguments& cluster) {
  if (!cluster.name.empty()) return cluster.name;
  if (!given.render.empty()) return given.render;
  return fmt::to_string(fmt::join(given.paths.empty() ? cluster.paths : given.paths, " "));
}

std::optional<simulator::Load> load_history(const std::string& path, const SimulationArguments& run,
                                            Sources& sources) {
  Diagnostics diagnostics;
  std::optional<simulator::Load> load = read_history_file(path, sources, diagnostics);
  print_diagnostics(diagnostics, sources);
  return std::move(load).transform(std::bind_back(simulator::grown, run.growth));
}

reports::Simulations run_simulations(const std::vector<Experiment>& experiments,
                                     const SimulationArguments& run, unsigned threads) {
  reports::Simulations simulations{experiments.back().load};
  const std::size_t count =
      run.replications.value_or(default_replications(simulations.load, experiments.size() > 1));
  std::size_t total = 0;
  for (const Experiment& experiment : experiments) total += count * experiment.load.arrivals.size();
  ProgressLine progress;
  for (std::size_t done = 0; const auto& [name, policy, load] : experiments) {
    const auto show = [&](std::size_t ended) { progress.show("simulating", done + ended, total); };
    simulations.runs.push_back({name, replicate(policy, load, {count, run.delays, threads}, show)});
    done += count * load.arrivals.size();
  }
  if (simulations.compares())
    simulations.comparison =
        compare(simulations.runs.front().replications, simulations.runs.back().replications);
  return simulations;
}

}  // namespace kueuec::cli
