#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.h"
#include "cli/progress.h"
#include "cli/sides.h"
#include "compiler/base/text.h"
#include "reports/simulation.h"

namespace kueuec::cli {
namespace {

/// The one to compare against comes first.
std::vector<Policy> load_policies(const SimulateArguments& arguments, Sources& sources) {
  std::vector<Policy> policies;
  std::optional<Side> other = arguments.against.empty() ? std::nullopt : parse_side(arguments.against);
  if (!other) {
    if (auto policy = arguments.against.empty() ? load_policy(arguments.policy, sources) : std::nullopt)
      policies.push_back(std::move(*policy));
    return policies;
  }
  // The first path is the policy, and whatever follows is for both.
  PolicyArguments common = arguments.policy;
  Side own;
  if (!common.paths.empty() && common.render.empty()) {
    own.path = common.paths.front();
    common.paths.erase(common.paths.begin());
  }
  if (std::optional<Policies> both = load_sides(*other, own, common, sources)) {
    policies.push_back(std::move(both->before));
    policies.push_back(std::move(both->after));
  }
  return policies;
}

/// Both policies get the same jobs, which are sized by the first that has a queue.
std::optional<simulator::Load> find_load(const SimulateArguments& arguments, std::span<const Policy> policies,
                                         Sources& sources) {
  Diagnostics diagnostics;
  std::optional<simulator::Load> load;
  if (arguments.trace.empty()) {
    for (const Policy& policy : policies)
      load = std::move(load).or_else([&] { return generate_load(policy, arguments.load_options); });
    if (!load) {
      diagnostics.error(Code::NoPolicy, {}, "there is no job to simulate")
          .with_help(arguments.load_options.only_samples
                         ? "no sample leads to a queue"
                         : "no queue that admits anything has a sample, or a quota to size jobs by");
    }
  } else if (const std::optional<FileId> file = read_source(arguments.trace, sources, diagnostics)) {
    load = simulator::read_history(sources, *file, diagnostics);
  }
  print_diagnostics(diagnostics, sources);
  return load;
}

}  // namespace

ExitStatus simulate_command(const SimulateArguments& arguments) {
  Sources sources;
  const std::vector<Policy> policies = load_policies(arguments, sources);
  const std::optional<simulator::Load> load =
      policies.empty() ? std::nullopt : find_load(arguments, policies, sources);
  if (!load) return ExitStatus::BadInput;

  const PolicyArguments& own = arguments.policy;
  const std::string name = own.render.empty() ? fmt::to_string(fmt::join(own.paths, " ")) : own.render;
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
