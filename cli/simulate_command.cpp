#include "cli/clusters.h"
#include "cli/console.h"
#include "cli/sides.h"
#include "cli/simulations.h"
#include "simulator/perturbation.h"

namespace kueuec::cli {
namespace {

struct Subjects {
  PolicyArguments cluster;
  /// The one to compare against comes first. Empty after an error.
  std::vector<Policy> policies;
};

Subjects load_policies(const SimulateArguments& arguments, Sources& sources) {
  Subjects subjects;
  if (arguments.against.empty()) {
    const std::optional<PolicyArguments> cluster = choose_cluster(arguments.policy, sources);
    if (auto policy = cluster ? load_policy(*cluster, sources) : std::nullopt)
      subjects = {*cluster, {std::move(*policy)}};
    return subjects;
  }
  const std::optional<Side> other = parse_side(arguments.against);
  // The first path is the policy, and whatever follows is for both.
  PolicyArguments common = arguments.policy;
  Side own;
  if (common.render.empty()) {
    own.path = common.paths.empty() ? default_folder(common) : common.paths.front();
    if (!common.paths.empty()) common.paths.erase(common.paths.begin());
  }
  std::vector<Policies> clusters = other ? load_sides(*other, own, common, sources) : std::vector<Policies>();
  if (clusters.size() > 1)
    refuse("the input has several clusters, and this command takes one; give `--cluster`");
  if (clusters.size() == 1)
    subjects = {clusters.front().cluster,
                {std::move(clusters.front().before), std::move(clusters.front().after)}};
  return subjects;
}

/// Both policies get the same jobs, which are sized by the first that has a queue.
std::optional<simulator::Load> make_load(const SimulateArguments& arguments, std::span<const Policy> policies,
                                         const Sources& sources) {
  for (const Policy& policy : policies) {
    if (std::optional<simulator::Load> load = generate_load(policy, arguments.load_options))
      return grown(std::move(*load), arguments.run.growth);
  }
  Diagnostics diagnostics;
  diagnostics.error(Code::NoPolicy, {}, "there is no job to simulate")
      .with_help(arguments.load_options.only_samples
                     ? "no sample leads to a queue"
                     : "no queue that admits anything has a sample, or a quota to size jobs by");
  print_diagnostics(diagnostics, sources);
  return std::nullopt;
}

}  // namespace

ExitStatus simulate_command(const SimulateArguments& arguments) {
  Sources sources;
  const auto [cluster, policies] = load_policies(arguments, sources);
  if (policies.empty()) return ExitStatus::BadInput;
  const std::string& history = arguments.generates_load ? arguments.policy.history : cluster.history;
  const std::optional<simulator::Load> load = history.empty() ? make_load(arguments, policies, sources)
                                                              : load_history(history, arguments.run, sources);
  if (!load) return ExitStatus::BadInput;
  std::optional<simulator::Load> other_load;
  if (!arguments.against_history.empty()) {
    other_load = load_history(arguments.against_history, arguments.run, sources);
    if (!other_load) return ExitStatus::BadInput;
  }

  std::string name = title_of(arguments.policy, cluster);
  std::vector<Experiment> experiments;
  if (!arguments.against.empty()) {
    experiments.push_back({arguments.against, policies.front(), other_load ? *other_load : *load});
  } else if (other_load) {
    experiments.push_back({arguments.against_history, policies.front(), *other_load});
    if (!history.empty()) name = history;
  }
  experiments.push_back({name, policies.back(), *load});
  const SimulationArguments run = history.empty() ? arguments.run : arguments.run.for_history();
  return write_reports(run_simulations(experiments, run, arguments.threads), arguments.report,
                       arguments.format, arguments.output)
             ? ExitStatus::Fine
             : ExitStatus::BadInput;
}

}  // namespace kueuec::cli
