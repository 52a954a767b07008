#include "cli/console.h"
#include "cli/gate.h"
#include "cli/progress.h"
#include "cli/sides.h"
#include "reports/changes.h"

namespace kueuec::cli {
namespace {

std::string render(std::span<const diff::Diff> diffs, const DiffArguments& arguments,
                   const Sources& sources) {
  switch (arguments.format) {
    case DiffFormat::Text: return reports::as_text(diffs, sources, renderer_for(arguments.output, sources));
    case DiffFormat::Json: return reports::as_json(diffs, sources);
    case DiffFormat::Markdown: return reports::as_markdown(diffs, sources);
  }
  std::unreachable();
}

}  // namespace

ExitStatus diff_command(const DiffArguments& arguments) {
  const std::optional<Side> before = parse_side(arguments.before);
  const std::optional<Side> after = parse_side(arguments.after);
  Sources sources;
  const std::vector<Policies> clusters =
      before && after ? load_sides(*before, *after, arguments.policy, sources) : std::vector<Policies>();
  if (clusters.empty()) return ExitStatus::BadInput;
  verifier::Options options = arguments.gate.options;
  options.traces = arguments.format == DiffFormat::Json;
  std::vector<diff::Diff> diffs;
  std::vector<verifier::Result> results;
  for (const Policies& policies : clusters) {
    options.cluster = policies.cluster.name;
    const diff::Diff& diff = diffs.emplace_back(diff::compare(
        policies.before, policies.after, sources, policies.inputs, ProgressLine().watch(options)));
    // Nobody has asked to roll back yet.
    results.append_range(diff.findings);
    results.append_range(diff.roll_out.results);
  }
  if (!write_result(arguments.output, render(diffs, arguments, sources))) return ExitStatus::BadInput;
  return exit_status_of(results, arguments.gate.fail_on);
}

}  // namespace kueuec::cli
