#include <fmt/format.h>

#include "cli/console.h"
#include "compiler/base/files.h"
#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "reports/timeline.h"
#include "runtime/scenario/outcome.h"
#include "runtime/scenario/replay.h"

namespace kueuec::cli {
namespace {

/// From this many bytes, streaming is worth the risk of having to replay twice.
constexpr std::size_t large_file = std::size_t{1} << 20U;

std::string to_json_line(const ReplayResult& result) {
  // A step at a time, since a long replay's outcomes take many times more memory as values than as text.
  std::string line = fmt::format(R"({{"name":{},"steps":[)", to_json(result.name));
  for (const StepResult& step : result.steps)
    line.append(&step == result.steps.data() ? "" : ",").append(to_json(write_outcome(step.outcome)));
  return line.append("]}\n");
}

std::string describe_step(const StepResult& step) {
  std::string text;
  const auto line = [&](std::string_view verb, const std::string& workload, const std::string& rest = "") {
    text += printable(fmt::format("    {:<9} {}{}{}", verb, workload, rest.empty() ? "" : ": ", rest)) + '\n';
  };
  for (const std::string& workload : step.finished) line("finished", workload);
  for (const std::string& workload : step.stopped) line("stopped", workload);
  for (const auto& [workload, eviction] : step.outcome.preempted) {
    line("preempted", workload, fmt::format("for `{}` ({})", eviction.preemptor, spell(eviction.reason)));
  }
  if (step.outcome.unsettled) return text + "    these preemptions repeat for ever\n";
  for (const auto& [workload, admission] : step.outcome.admitted)
    line("admitted", workload, describe(admission));
  for (const auto& [workload, explanation] : step.waiting) line("waiting", workload, explanation.str());
  return text.empty() ? "    nothing happens\n" : text;
}

std::string to_text(const ReplayResult& result) {
  std::string text = printable(result.name) + '\n';
  for (std::size_t index = 0; index < result.steps.size(); ++index)
    text += fmt::format("  step {}\n{}", index + 1, describe_step(result.steps[index]));
  return text;
}

void print_differences(const ReplayResult& result, const Sources& sources) {
  const TextRenderer renderer = renderer_for(Stream::Messages, sources);
  for (std::size_t index = 0; index < result.steps.size(); ++index) {
    const StepResult& step = result.steps[index];
    if (step.differences.empty()) continue;
    std::string text = renderer.headline(
        Level::Error, "mismatch", fmt::format("step {} of `{}` is not as expected", index + 1, result.name));
    text += renderer.excerpts(std::array{Label{step.span}});
    for (const std::string& difference : step.differences) text += renderer.footnote("note", difference);
    print_message(text + '\n');
  }
}

std::vector<Value> read_scenarios(const std::string& path, std::string text, Sources& sources,
                                  Diagnostics& diagnostics) {
  std::vector<Value> scenarios = read_documents(
      sources, sources.add(path == "-" ? "<stdin>" : path, std::move(text)), diagnostics, limits_of_a_record);
  if (scenarios.empty() && !diagnostics.has_errors())
    diagnostics.error(Code::MissingField, {}, fmt::format("`{}` holds no scenario", path));
  return scenarios;
}

}  // namespace

ExitStatus replay_command(const ReplayArguments& arguments) {
  const ReplayOptions options{.policy_paths = arguments.policy,
                              .settings = arguments.settings,
                              .kueue_version = arguments.kueue_version,
                              .explain = arguments.format == Format::Text};
  Sources sources;
  Diagnostics diagnostics;
  bool is_as_expected = true;
  std::vector<reports::Timeline> timelines;
  const auto print = [&](const ReplayResult& result) {
    if (!arguments.report.empty()) timelines.push_back({.title = result.name, .replay = result});
    return write_result("-", arguments.format == Format::Json ? to_json_line(result) : to_text(result));
  };
  for (const std::string& path : arguments.files) {
    std::expected<std::string, std::string> text = read_file(path);
    if (!text) {
      diagnostics.error(Code::UnreadableFile, {}, fmt::format("cannot read `{}`: {}", path, text.error()));
      continue;
    }
    if (const auto result = text->size() > large_file ? replay_streaming(*text, options) : std::nullopt) {
      if (!print(*result)) return ExitStatus::BadInput;
      continue;
    }
    for (const Value& scenario : read_scenarios(path, std::move(*text), sources, diagnostics)) {
      const std::optional<ReplayResult> result = replay(scenario, options, sources, diagnostics);
      if (!result) continue;
      if (!print(*result)) return ExitStatus::BadInput;
      print_differences(*result, sources);
      is_as_expected &= result->is_as_expected();
    }
  }
  print_diagnostics(diagnostics, sources);
  if (diagnostics.has_errors()) return ExitStatus::BadInput;
  if (!arguments.report.empty() && !write_result(arguments.report, as_html(timelines, "Scenarios")))
    return ExitStatus::BadInput;
  return is_as_expected ? ExitStatus::Fine : ExitStatus::No;
}

}  // namespace kueuec::cli
