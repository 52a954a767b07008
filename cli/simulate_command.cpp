#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/clusters.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "cli/sides.h"
#include "compiler/base/text.h"
#include "reports/simulation.h"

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
std::optional<simulator::Load> find_load(const SimulateArguments& arguments, const std::string& history,
                                         std::span<const Policy> policies, Sources& sources) {
  Diagnostics diagnostics;
  std::optional<simulator::Load> load;
  if (history.empty()) {
    for (const Policy& policy : policies)
      load = std::move(load).or_else([&] { return generate_load(policy, arguments.load_options); });
    if (!load) {
      diagnostics.error(Code::NoPolicy, {}, "there is no job to simulate")
          .with_help(arguments.load_options.only_samples
                         ? "no sample leads to a queue"
                         : "no queue that admits anything has a sample, or a quota to size jobs by");
    }
  } else if (const std::optional<FileId> file = read_source(history, sources, diagnostics)) {
    load = simulator::read_history(sources, *file, diagnostics);
  }
  print_diagnostics(diagnostics, sources);
  return load;
}

}  // namespace

ExitStatus simulate_command(const SimulateArguments& arguments) {
  Sources sources;
  const auto [cluster, policies] = load_policies(arguments, sources);
  const std::string& history = arguments.generates_load ? arguments.policy.history : cluster.history;
  const std::optional<simulator::Load> load =
      policies.empty() ? std::nullopt : find_load(arguments, history, policies, sources);
  if (!load) return ExitStatus::BadInput;

  const PolicyArguments& own = arguments.policy;
  std::string name = cluster.name.empty() ? own.render : cluster.name;
  if (name.empty()) name = fmt::to_string(fmt::join(own.paths.empty() ? cluster.paths : own.paths, " "));
  reports::Simulations simulations{*load};
  for (const Policy& policy : policies) {
    ProgressLine progress;
    const std::size_t jobs = load->arrivals.size();
    const auto show = [&](std::size_t ended) {
      progress.show("simulating", simulations.runs.size() * jobs + ended, policies.size() * jobs);
    };
    simulations.runs.push_back({&policy == &policies.back() ? name : arguments.against,
                                simulator::simulate(policy, *load, arguments.threads, show)});
  }
  if (!arguments.report.empty() && !write_result(arguments.report, as_html(simulations)))
    return ExitStatus::BadInput;
  if (arguments.report == "-") return ExitStatus::Fine;
  return write_result("-", arguments.format == Format::Json ? as_json(simulations) : as_text(simulations))
             ? ExitStatus::Fine
             : ExitStatus::BadInput;
}

}  // namespace kueuec::cli
