#include <cstdio>

#include <fmt/format.h>

#include "cli/cluster_commands.h"
#include "cli/console.h"
#include "compiler/base/text.h"

namespace kueuec::cli {
namespace {

std::map<std::string, std::string> find_violations(const Policy& policy) {
  std::map<std::string, std::string> violations;
  for (const verifier::Result& result : verifier::verify(policy, {}).results) {
    if (result.verdict() == verifier::Verdict::Violated && result.level == Level::Error &&
        result.is_finding())
      violations.emplace(result.identity(), result.message);
  }
  return violations;
}

void print_line(std::string_view line) {
  fmt::println("{}", printable(line));
  std::fflush(stdout);
}

}  // namespace

ExitStatus run_command(const RunArguments& arguments) {
  ControllerOptions options = arguments.options;
  if (arguments.verifies_changes) options.find_violations = find_violations;
  if (arguments.is_shadow) options.print_shadow_report = print_line;
  const std::expected<ControllerEnd, std::string> end = run_controller(options);
  if (!end) return refuse(end.error());
  return *end == ControllerEnd::Stopped ? ExitStatus::Fine : ExitStatus::No;
}

}  // namespace kueuec::cli
