#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "cli/console.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "compiler/base/json.h"
#include "verifier/fixes/fix.h"

namespace kueuec::cli {
namespace {

bool write_traces(const verifier::Report& report, const std::filesystem::path& folder) {
  // If this fails, so does the first write, which says why.
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::set<std::string> taken;
  for (const verifier::Result& result : report.results) {
    if (result.trace.is_null()) continue;
    constexpr std::size_t max_name_length = 200;
    std::string name = fmt::format("{}-{}", spell(result.check), result.subject).substr(0, max_name_length);
    std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c) && c != '.'; }, '-');
    while (!taken.insert(name).second) name += '_';
    if (!write_result(folder / (name + ".json"), to_pretty_json(result.trace))) return false;
  }
  return true;
}

}  // namespace

ExitStatus verify_command(const VerifyArguments& arguments) {
  Sources sources;
  std::vector<InputFile> inputs;
  const std::optional<Policy> policy = load_policy(arguments.policy, sources, &inputs);
  if (!policy) return ExitStatus::BadInput;
  verifier::Options options = arguments.options;
  options.traces = arguments.format == Format::Json || !arguments.traces.empty();
  const verifier::Report report =
      verifier::verify_and_fix(*policy, sources, inputs, ProgressLine().watch(options));

  if (!arguments.traces.empty() && !write_traces(report, arguments.traces)) return ExitStatus::BadInput;
  const std::string output = arguments.format == Format::Json
                                 ? report_as_json(report, sources)
                                 : report_as_text(report, renderer_for(Stream::Results, sources));
  return write_result("-", output) ? exit_status_of(report) : ExitStatus::BadInput;
}

}  // namespace kueuec::cli
