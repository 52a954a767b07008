#include <atomic>
#include <future>
#include <ranges>

#include "cli/clusters.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/progress.h"
#include "cli/sides.h"
#include "cli/simulations.h"
#include "reports/changes.h"

namespace kueuec::cli {
namespace {

std::string render(std::span<const diff::Diff> diffs, const reports::SimulatedChanges& simulated,
                   const DiffArguments& arguments, const Sources& sources) {
  switch (arguments.format) {
    case ReviewFormat::Text:
      return reports::as_text(diffs, sources, renderer_for(arguments.output, sources), simulated);
    case ReviewFormat::Json: return reports::as_json(diffs, sources, simulated);
    case ReviewFormat::Markdown: return reports::as_markdown(diffs, sources, simulated);
  }
  std::unreachable();
}

/// Its manifests may well be deployed still.
void mark_as_unchecked(diff::Diff& diff) {
  diff.roll_out = {.skipped = {Check::OverCommit, Check::Guarantee}};
  diff.notes.emplace_back("the new side does not have this cluster, so nothing checks it any more");
}

/// Two at a time, since one seldom has work for every thread.
std::vector<diff::Diff> compare_clusters(std::span<const Policies> clusters, const Sources& sources,
                                         const verifier::Options& options) {
  std::vector<diff::Diff> diffs(clusters.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&](verifier::Options own) {
    for (std::size_t index = next++; index < clusters.size(); index = next++) {
      const Policies& policies = clusters[index];
      diffs[index].cluster = own.cluster = policies.cluster.name;
      if (clusters.size() == 1 || !diff::are_the_same(policies.before, policies.after, own))
        diffs[index] = diff::compare(policies.before, policies.after, sources, policies.inputs, own);
      if (policies.is_dropped) mark_as_unchecked(diffs[index]);
    }
  };
  std::future<void> helper = std::async(
      options.threads > 1 && clusters.size() > 1 ? std::launch::async : std::launch::deferred, work, options);
  work(ProgressLine().watch(options));
  helper.get();
  return diffs;
}

}  // namespace

ExitStatus diff_command(const DiffArguments& arguments) {
  const std::optional<Side> before = parse_side(arguments.before);
  const std::optional<Side> after =
      parse_side(arguments.after.empty() ? default_folder(arguments.policy) : arguments.after);
  Sources sources;
  const std::vector<Policies> clusters =
      before && after ? load_sides(*before, *after, arguments.policy, sources) : std::vector<Policies>();
  if (clusters.empty()) return ExitStatus::BadInput;
  std::optional<simulator::Load> load;
  if (!arguments.policy.history.empty()) {
    load = load_history(arguments.policy.history, arguments.run, sources);
    if (!load) return ExitStatus::BadInput;
  }
  verifier::Options options = arguments.gate.options;
  options.traces = arguments.format == ReviewFormat::Json;
  const std::vector<diff::Diff> diffs = compare_clusters(clusters, sources, options);
  std::vector<verifier::Result> results;
  reports::SimulatedChanges simulated;
  for (const auto [policies, diff] : std::views::zip(clusters, diffs)) {
    if (load && diff.changes_behaviour() && !policies.is_dropped) {
      simulated.emplace(diff.cluster,
                        run_simulations({{"old", policies.before, *load}, {"new", policies.after, *load}},
                                        arguments.run.for_history(), options.threads));
    }
    // Nobody has asked to roll back yet.
    results.append_range(diff.findings);
    results.append_range(diff.roll_out.results);
  }
  if (!write_result(arguments.output, render(diffs, simulated, arguments, sources)))
    return ExitStatus::BadInput;
  return exit_status_of(results, arguments.gate.fail_on);
}

}  // namespace kueuec::cli
