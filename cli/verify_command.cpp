#include <atomic>
#include <filesystem>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "cli/clusters.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "reports/timeline.h"
#include "reports/verdicts.h"
#include "verifier/baseline.h"
#include "verifier/clusters.h"
#include "verifier/findings.h"
#include "verifier/smt/solver_cache.h"

namespace kueuec::cli {
namespace {

/// If this fails, so does the first write, which says why.
void make_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
}

bool write_traces(const verifier::Report& report, const std::filesystem::path& folder) {
  make_folder(folder);
  std::set<std::string> taken;
  for (const verifier::Result& result : report.results) {
    if (result.trace.is_null()) continue;
    constexpr std::size_t max_name_length = 200;
    std::string name = fmt::format("{}{}{}-{}", result.cluster, result.cluster.empty() ? "" : "-",
                                   spell(result.check), result.subject)
                           .substr(0, max_name_length);
    std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c) && c != '.'; }, '-');
    while (!taken.insert(name).second) name += '_';
    if (!write_result(folder / (name + ".json"), to_pretty_json(result.trace))) return false;
  }
  return true;
}

bool write_timelines(const verifier::Report& report, const std::string& path) {
  constexpr std::size_t max_timelines = 50;
  std::vector<reports::Timeline> timelines;
  for (const verifier::SameCause& finding : group_by_cause(report.results)) {
    const verifier::Result& result = *finding.front();
    if (result.trace.is_null() || timelines.size() == max_timelines) continue;
    Sources sources;
    Diagnostics none;
    timelines.push_back({fmt::format("{} ({}): {}", spell(result.level), spell(result.check), result.message),
                         result.story, replay(result.trace, {}, sources, none).value_or(ReplayResult())});
  }
  return write_result(path, as_html(timelines, "Counterexamples"));
}

/// `cluster` is what `--cluster` says, and the file may be shared with others.
bool write_baseline(const verifier::Report& report, const std::string& path, const std::string& cluster) {
  verifier::Baseline baseline(report);
  if (std::error_code ignored; !cluster.empty() && std::filesystem::is_regular_file(path, ignored)) {
    Sources sources;
    Diagnostics diagnostics;
    const std::optional<verifier::Baseline> earlier = read_baseline(path, sources, diagnostics);
    print_diagnostics(diagnostics, sources);
    if (!earlier) return false;
    baseline = baseline.with_other_clusters(*earlier, cluster);
  }
  if (!write_result(path, baseline.write())) return false;
  if (path != "-")
    print_message(fmt::format("wrote {}: {}\n", printable(path), count_of(baseline.size(), "finding")));
  return true;
}

/// Text and JSON have no place for mistakes in the input, which go to standard error in any case.
std::optional<std::string> render(const VerifyArguments& arguments, const reports::Verdicts& verdicts) {
  const bool has_run = !verdicts.diagnostics.has_errors();
  switch (arguments.format) {
    case VerifyFormat::Text:
      return has_run ? std::optional(reports::as_text(verdicts.report,
                                                      renderer_for(arguments.output, verdicts.sources),
                                                      arguments.gate.length))
                     : std::nullopt;
    case VerifyFormat::Json:
      return has_run ? std::optional(reports::as_json(verdicts.report, verdicts.sources)) : std::nullopt;
    case VerifyFormat::Sarif: return as_sarif(verdicts);
    case VerifyFormat::GitHub: return as_annotations(verdicts);
    case VerifyFormat::JUnit: return as_junit(verdicts);
    case VerifyFormat::Markdown: return as_markdown(verdicts);
  }
  std::unreachable();
}

/// Empty after an error.
verifier::Report verify_cluster(const PolicyArguments& cluster, const GateArguments& gate, Sources& sources,
                                Diagnostics& diagnostics) {
  std::vector<InputFile> inputs;
  const std::optional<Policy> policy = read_policy(cluster, sources, diagnostics, &inputs);
  return policy && !diagnostics.has_errors()
             ? verify_at_gate(*policy, inputs, cluster, gate, sources, diagnostics)
                   .value_or(verifier::Report())
             : verifier::Report();
}

/// Clusters that share a base share its mistakes.
void report_what_is_new(const Diagnostics& more, const Sources& sources, Diagnostics& diagnostics) {
  const auto key_of = [&](const Diagnostic& problem) {
    return std::pair(problem.message,
                     problem.labels.empty() ? "" : sources.location(problem.labels.front().span));
  };
  const std::set known(std::from_range, std::views::transform(diagnostics.all(), key_of));
  for (const Diagnostic& problem : more.all()) {
    if (!known.contains(key_of(problem))) diagnostics.report(problem);
  }
}

}  // namespace

ExitStatus verify_command(const VerifyArguments& arguments) {
  if (suggest_project(arguments.policy)) return ExitStatus::BadInput;
  Sources sources;
  Diagnostics diagnostics;
  GateArguments gate = arguments.gate;
  gate.options.traces =
      arguments.format == VerifyFormat::Json || !arguments.traces.empty() || !arguments.report.empty();
  smt::SolverCache solver_cache;
  std::atomic<bool> has_dumped_all = true;
  if (!arguments.smt_folder.empty()) {
    const std::filesystem::path folder = arguments.smt_folder;
    make_folder(folder);
    solver_cache.set_listener([&has_dumped_all, folder](const std::string& name, const std::string& text) {
      if (has_dumped_all && !write_result(folder / (name + ".smt2"), text)) has_dumped_all = false;
    });
  }
  gate.options.solver_cache = &solver_cache;

  std::vector<verifier::ClusterReport> reports;
  for (PolicyArguments& cluster : choose_clusters(arguments.policy, sources, diagnostics)) {
    if (!arguments.new_baseline.empty()) cluster.baseline.clear();
    Diagnostics own;
    reports.push_back({cluster.name, verify_cluster(cluster, gate, sources, own)});
    report_what_is_new(own, sources, diagnostics);
  }
  const verifier::Report report = diagnostics.has_errors() ? verifier::Report() : merge(std::move(reports));
  if (!has_dumped_all) return ExitStatus::BadInput;
  print_diagnostics(diagnostics, sources);
  const bool has_run = !diagnostics.has_errors();
  if (has_run && !arguments.new_baseline.empty())
    return write_baseline(report, arguments.new_baseline, arguments.policy.name) ? ExitStatus::Fine
                                                                                 : ExitStatus::BadInput;
  if (has_run && !arguments.traces.empty() && !write_traces(report, arguments.traces))
    return ExitStatus::BadInput;
  if (has_run && !arguments.report.empty() && !write_timelines(report, arguments.report))
    return ExitStatus::BadInput;

  const std::optional<std::string> output = render(arguments, {sources, diagnostics, report, gate.fail_on});
  if (!output || !write_result(arguments.output, *output) || !has_run) return ExitStatus::BadInput;
  return exit_status_of(report.results, gate.fail_on);
}

}  // namespace kueuec::cli
