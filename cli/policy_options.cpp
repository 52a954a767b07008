#include "cli/policy_options.h"

#include <thread>

#include <llvm/ADT/StringRef.h>

namespace kueuec::cli {
namespace {

void add_levels(CLI::App& command, verifier::Options& options) {
  std::vector<std::string> choices;
  for (const std::string_view check : spellings(Check{})) {
    for (const std::string_view level : {"error", "warning", "note", "off"}) {
      if (check != spell(Check::Assert)) choices.push_back(std::string(check).append("=").append(level));
    }
  }
  const auto set_levels = [&options, choices](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) {
      if (!std::ranges::contains(choices, setting))
        throw CLI::ValidationError(
            "--level", "must be a check, `=` and error, warning, note or off, as in `guarantee=error`");
      const auto [check, level] = llvm::StringRef(setting).split('=');
      options.levels[*parse_spelling<Check>(check)] = parse_spelling<Level>(level);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--level", set_levels,
          "Make a check an error, a warning or a note, or turn it off; may be repeated")
      ->allow_extra_args(false)
      ->type_name("CHECK=LEVEL");
}

}  // namespace

CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                            const std::string& description) {
  return command.add_option(name, target, description)->allow_extra_args(false);
}

void add_settings(CLI::App& command, std::vector<std::string>& settings) {
  add_repeatable(command, "--set", settings, "Give a `param` its value; may be repeated")
      ->type_name("NAME=VALUE");
}

CLI::Option* add_file(CLI::App& command, const std::string& name, std::string& path,
                      const std::string& description) {
  return command.add_option(name, path, description)->type_name("FILE");
}

void add_surroundings(CLI::App& command, PolicyArguments& arguments) {
  add_repeatable(command, "--context", arguments.context,
                 "Objects that are defined elsewhere: they count, but are not emitted")
      ->type_name("PATH");
  add_settings(command, arguments.settings);
  add_kueue_version(command, arguments.kueue_version, "0.19, unless the input needs a later one");
  command.add_flag("--allow-remote", arguments.allows_remote,
                   "Let Kustomize and Helm fetch remote bases and charts");
}

void add_cluster(CLI::App& command, PolicyArguments& arguments) {
  command
      .add_option("--cluster", arguments.name,
                  "Only this cluster of a project file, or of a folder of overlays")
      ->type_name("NAME");
}

void add_render(CLI::App& command, PolicyArguments& arguments) {
  command
      .add_option("--render", arguments.render,
                  "A command that prints the policy, such as `helm template chart`")
      ->type_name("CMD");
}

void add_policy_options(CLI::App& command, PolicyArguments& arguments) {
  command.add_option(
      "PATH", arguments.paths,
      "A .kq, YAML, JSON or compiled file, a folder, or - for standard input; the default is kueuec.yaml");
  add_cluster(command, arguments);
  add_render(command, arguments);
  add_surroundings(command, arguments);
}

void add_threads(CLI::App& command, unsigned& threads) {
  threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  command.add_option("--threads", threads, "How many cores to use; no result depends on it")
      ->check(CLI::Range(1, 256));
}

void add_gate(CLI::App& command, GateArguments& gate) {
  verifier::Options& options = gate.options;
  const auto add_checks = [&options](const std::vector<std::string>& names) {
    for (const std::string& name : names) options.checks.push_back(*parse_spelling<Check>(name));
  };
  command
      .add_option_function<std::vector<std::string>>("--check", add_checks,
                                                     "Run only this check, as an error; may be repeated")
      ->allow_extra_args(false)
      ->check(is_one_of<Check>());
  add_levels(command, options);
  command
      .add_option_function<std::string>(
          "--fail-on", [&gate](const std::string& level) { gate.fail_on = parse_spelling<Level>(level); },
          "The least level of a finding that fails the run")
      ->check(CLI::IsMember({"error", "warning", "note", "never"}))
      ->default_str("error");
  command.add_flag("--only-samples", options.only_samples,
                   "A queue that has sample workloads gets only copies of them");
  add_choice(command, "--timing", options.timing,
             "Whether victims may be slow to stop, as on a real cluster, or everything happens at once");
  command.add_flag("--complete", options.complete,
                   "The input is the whole cluster: assume no namespace, LocalQueue or node");
  add_threads(command, options.threads);
}

CLI::Option* add_baseline(CLI::App& command, PolicyArguments& arguments) {
  return add_file(command, "--baseline", arguments.baseline,
                  "Findings that are known, and so neither shown nor a failure");
}

void add_verbose(CLI::App& command, GateArguments& gate) {
  command.add_flag_callback(
      "-v,--verbose", [&gate] { gate.length = reports::Length::Full; },
      "Show every story and edit, however long the report");
}

void add_workers(CLI::App& command, GateArguments& gate) {
  add_repeatable(command, "--worker", gate.workers,
                 "The policy of a MultiKueue worker, by the name of its cluster; may be repeated")
      ->type_name("NAME=PATH")
      ->check([](const std::string& text) -> std::string {
        const auto [name, path] = llvm::StringRef(text).split('=');
        return name.empty() || path.empty() ? "must be a name, `=` and a path, as in `eu=clusters/eu`" : "";
      });
}

}  // namespace kueuec::cli
