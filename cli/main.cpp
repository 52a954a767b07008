// The command line. This is the only file that sees CLI11.

#include <thread>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace kueuec::cli {
namespace {

template <Spelled E>
CLI::Validator is_one_of() {
  constexpr auto choices = spellings(E{});
  return CLI::IsMember(std::vector<std::string>(choices.begin(), choices.end()));
}

template <Spelled E>
void add_choice(CLI::App& command, const std::string& name, E& target, const std::string& description) {
  command
      .add_option_function<std::string>(
          name, [&target](const std::string& text) { target = *parse_spelling<E>(text); }, description)
      ->check(is_one_of<E>())
      ->default_str(std::string(spell(target)));
}

/// An option that may be repeated, and that takes one value each time so that a path can follow it.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                            const std::string& description) {
  return command.add_option(name, target, description)->allow_extra_args(false);
}

void add_settings(CLI::App& command, std::vector<std::string>& settings) {
  add_repeatable(command, "--set", settings, "Give a `param` its value; may be repeated")
      ->type_name("NAME=VALUE");
}

void add_policy_options(CLI::App& command, PolicyArguments& arguments) {
  command
      .add_option("PATH", arguments.paths,
                  "A .kq, YAML, JSON or compiled file, a folder, or - for standard input")
      ->required();
  add_repeatable(command, "--context", arguments.context,
                 "Objects that are defined elsewhere: they count, but are not emitted")
      ->type_name("PATH");
  add_settings(command, arguments.settings);
}

void add_verifier_options(CLI::App& command, verifier::Options& options) {
  const auto add_checks = [&options](const std::vector<std::string>& names) {
    for (const std::string& name : names) options.checks.push_back(*parse_spelling<Check>(name));
  };
  command
      .add_option_function<std::vector<std::string>>("--check", add_checks,
                                                     "Run only this check, as an error; may be repeated")
      ->allow_extra_args(false)
      ->check(is_one_of<Check>());
  command.add_flag("--only-samples", options.only_samples,
                   "A queue that has sample workloads gets only copies of them");
  command.add_flag("--complete", options.complete,
                   "The input is the whole cluster: assume no namespace, LocalQueue or node");
  options.threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  command
      .add_option("--threads", options.threads, "How many subjects to check at once; no result depends on it")
      ->check(CLI::Range(1, 256));
}

void add_verify(CLI::App& app, VerifyArguments& arguments, ExitStatus& status) {
  CLI::App& command = *app.add_subcommand("verify", "Prove a policy's properties, or show how they fail");
  add_policy_options(command, arguments.policy);
  add_verifier_options(command, arguments.options);
  add_choice(command, "--format", arguments.format, "For people, or every result with its trace");
  command.add_option("--traces", arguments.traces, "Write each violation as a scenario for `kueuec replay`")
      ->type_name("DIR");
  command.callback([&] { status = verify_command(arguments); });
}

void add_compile(CLI::App& app, CompileArguments& arguments, ExitStatus& status) {
  CLI::App& command =
      *app.add_subcommand("compile", "Verify a policy, then write its decision table or its Kueue objects");
  add_policy_options(command, arguments.policy);
  command.add_option("-o,--output", arguments.output, "Where to write, instead of standard output")
      ->type_name("FILE");
  add_choice(command, "--emit", arguments.emit, "The table, its readable form, or Kueue v1beta2 manifests");
  add_verifier_options(command, arguments.options);
  command.add_flag("--no-verify", arguments.skip_verification, "Do not verify first");
  command.callback([&] { status = compile_command(arguments); });
}

void add_import(CLI::App& app, ImportArguments& arguments, ExitStatus& status) {
  CLI::App& command = *app.add_subcommand("import", "Write Kueue manifests in the policy language");
  add_policy_options(command, arguments.policy);
  command.add_option("-o,--output", arguments.output, "Where to write, instead of standard output")
      ->type_name("FILE");
  command.callback([&] { status = import_command(arguments); });
}

void add_format(CLI::App& app, FormatArguments& arguments, ExitStatus& status) {
  CLI::App& command = *app.add_subcommand("fmt", "Rewrite .kq files in the one layout");
  command.add_option("PATH", arguments.paths,
                     "A file, a folder, or - for standard input; the default is this folder");
  command.add_flag("--check", arguments.check, "Change nothing, and list the files that would change");
  command.callback([&] { status = format_command(arguments); });
}

void add_replay(CLI::App& app, ReplayArguments& arguments, ExitStatus& status) {
  CLI::App& command =
      *app.add_subcommand("replay", "Run scenarios through the engine, and compare with what they expect");
  command.add_option("FILE", arguments.files, "A scenario in JSON or YAML, or many in JSON Lines")
      ->required();
  add_repeatable(command, "--policy", arguments.policy, "A policy to add to each scenario's own")
      ->type_name("PATH");
  add_settings(command, arguments.settings);
  add_choice(command, "--format", arguments.format, "For people, or one JSON line for each scenario");
  command.callback([&] { status = replay_command(arguments); });
}

void add_run(CLI::App& app, RunArguments& arguments, ExitStatus& status) {
  CLI::App& command = *app.add_subcommand("run", "Admit a cluster's Jobs, until interrupted");
  command
      .add_option("--kubeconfig", arguments.kubeconfig,
                  "Instead of $KUBECONFIG, ~/.kube/config or the pod's service account")
      ->type_name("FILE");
  command.add_option("--table", arguments.table, "A compiled policy, instead of the cluster's Kueue objects")
      ->type_name("FILE");
  command.callback([&] { status = run_command(arguments); });
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Verifies, compiles and runs quota policy for Kubernetes Kueue.", "kueuec");
  app.set_version_flag("--version", "kueuec " KUEUEC_VERSION);
  app.footer(
      "Exit status: 0 fine, 1 the answer is no, 2 bad input or usage, 3 an error-level check stayed "
      "undecided.");
  app.require_subcommand(0, 1);

  ExitStatus status = ExitStatus::Fine;
  VerifyArguments verify;
  add_verify(app, verify, status);
  CompileArguments compile;
  add_compile(app, compile, status);
  ImportArguments import;
  add_import(app, import, status);
  FormatArguments format;
  add_format(app, format, status);
  ReplayArguments replay;
  add_replay(app, replay, status);
  RunArguments controller;
  add_run(app, controller, status);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::Fine : ExitStatus::BadInput;
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return ExitStatus::BadInput;
}

}  // namespace
}  // namespace kueuec::cli

int main(int argc, char** argv) { return static_cast<int>(kueuec::cli::run(argc, argv)); }
