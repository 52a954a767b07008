#include <thread>

#include <llvm/ADT/StringRef.h>

#include "cli/arguments.h"

namespace kueuec::cli {
namespace {

/// An option that may be repeated, and that takes one value each time so that a path can follow it.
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

void add_verify(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] = add_command(app, "verify", "Prove a policy's properties, or show how they fail",
                                          verify_command, status);
  add_policy_options(command, arguments.policy);
  add_gate(command, arguments.gate);
  add_workers(command, arguments.gate);
  add_verbose(command, arguments.gate);
  add_file(command, "--write-baseline", arguments.new_baseline,
           "Write today's findings as a baseline, instead of a report")
      ->excludes(add_baseline(command, arguments.policy));
  add_choice(command, "--format", arguments.format,
             "For people, every result with its trace, or for a CI system");
  add_output(command, arguments.output);
  command.add_option("--traces", arguments.traces, "Write each violation as a scenario for `kueuec replay`")
      ->type_name("DIR");
  command
      .add_option("--dump-smt", arguments.smt_folder,
                  "Write each question for Z3 as SMT-LIB, with its answer")
      ->type_name("DIR");
  add_file(command, "--trace", arguments.policy.history,
           "A history, as for `simulate`: its jobs are samples, and its loops are tried first");
  add_file(command, "--report", arguments.report, "Draw each violation as a timeline, on one HTML page");
}

void add_diff(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "diff", "Say what a change to a policy does, and whether it is safe to roll out",
                  diff_command, status);
  command.add_option("OLD", arguments.before, "A path, a git revision, or REVISION:PATH")->required();
  command.add_option("NEW", arguments.after,
                     "The same; the default is the project, or this folder. A revision alone has the path of "
                     "the other side");
  command.add_option("PATH", arguments.policy.paths,
                     "What to read on both sides, each from its own revision");
  add_cluster(command, arguments.policy);
  add_render(command, arguments.policy);
  add_surroundings(command, arguments.policy);
  add_gate(command, arguments.gate);
  add_choice(command, "--format", arguments.format,
             "For people, for programs, or for a comment on a pull request");
  add_output(command, arguments.output);
}

void add_explain(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "explain", "Say whether a job would be admitted, where, evicting whom, or why not",
                  explain_command, status);
  add_policy_options(command, arguments.policy);
  add_file(command, "--job", arguments.job,
           "A file of jobs to try one by one, or NAMESPACE/NAME of one in --workloads or on the live cluster")
      ->required();
  add_file(command, "--workloads", arguments.workloads,
           "What runs and waits: the output of `kubectl get workloads -A -o yaml`");
  command
      .add_option("-n,--namespace", arguments.namespace_name, "Where the job is submitted, whatever it says")
      ->type_name("NAME");
  add_file(command, "--kubeconfig", arguments.kubeconfig,
           "The live cluster, instead of $KUBECONFIG or ~/.kube/config");
  add_file(command, "--trace", arguments.policy.history,
           "A history, as for `simulate`, to tell how long jobs run");
  const auto set_time = [&at = arguments.at](const std::string& text) {
    at = Instant::parse(text);
    if (!at) throw CLI::ValidationError("--at", "must be a time like `2026-03-01T09:00:00Z`");
  };
  command
      .add_option_function<std::string>(
          "--at", set_time, "When it is submitted; the default is just after the last time in the dump")
      ->type_name("TIME");
  add_choice(command, "--format", arguments.format, "For people, or for programs");
}

void add_simulate(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] = add_command(
      app, "simulate", "Run generated load or a real history through a policy, on a virtual clock",
      simulate_command, status);
  add_policy_options(command, arguments.policy);
  CLI::Option* trace = add_file(command, "--trace", arguments.policy.history,
                                "A history: the output of `kubectl get workloads -A -o yaml`, or CSV");
  command
      .add_option("--against", arguments.against,
                  "Run the same jobs with this in place of the first PATH; it may be a git revision")
      ->type_name("OLD");
  simulator::LoadOptions& load_options = arguments.load_options;
  command.add_option("--jobs", load_options.jobs, "How many jobs to generate")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str()
      ->excludes(trace);
  command
      .add_option("--load", load_options.percent,
                  "What they ask for, in percent of each queue's nominal quota")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str()
      ->excludes(trace);
  add_duration(command, "--run-time", load_options.mean_run_time, std::chrono::seconds(1),
               "How long they run, on average")
      ->excludes(trace);
  command.add_option("--seed", load_options.seed, "The same seed gives the same jobs")
      ->capture_default_str()
      ->excludes(trace);
  command
      .add_flag("--only-samples", load_options.only_samples,
                "Make up no jobs for a queue that has no samples")
      ->excludes(trace);
  command.parse_complete_callback([&is_asked = arguments.generates_load, trace] {
    is_asked = std::ranges::any_of(trace->get_excludes(),
                                   [](const CLI::Option* option) { return option->count() > 0; });
  });
  add_threads(command, arguments.threads);
  add_file(command, "--report", arguments.report, "Also write an HTML page with charts");
  add_choice(command, "--format", arguments.format, "For people, or for programs");
}

void add_lsp(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "lsp", "Serve an editor by the Language Server Protocol, on standard input and output",
                  lsp_command, status);
  command.add_option(
      "PATH", arguments.paths,
      "The policy; the default is kueuec.yaml, or else the folder of each file that is opened");
  add_surroundings(command, arguments);
  command.add_flag("--stdio", "What some editors pass; there is no other way");
}

void add_compile(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "compile", "Verify a policy, then write its decision table or its Kueue objects",
                  compile_command, status);
  add_policy_options(command, arguments.policy);
  add_output(command, arguments.output);
  add_choice(command, "--emit", arguments.emit,
             "The table, its readable form, Kueue v1beta2 manifests, or the table in a ConfigMap");
  command.add_option("--configmap", arguments.config_map, "What that ConfigMap is called")
      ->type_name("NAMESPACE/NAME")
      ->capture_default_str();
  add_gate(command, arguments.gate);
  add_workers(command, arguments.gate);
  add_verbose(command, arguments.gate);
  add_baseline(command, arguments.policy);
  command.add_flag("--no-verify", arguments.skip_verification, "Do not verify first");
}

void add_import(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "import", "Write Kueue manifests in the policy language", import_command, status);
  add_policy_options(command, arguments.policy);
  add_output(command, arguments.output);
}

void add_format(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "fmt", "Rewrite .kq files in the one layout", format_command, status);
  command.add_option("PATH", arguments.paths,
                     "A file, a folder, or - for standard input; the default is this folder");
  command.add_flag("--check", arguments.check, "Change nothing, and list the files that would change");
}

void add_replay(CLI::App& app, ExitStatus& status) {
  auto [command, arguments] =
      add_command(app, "replay", "Run scenarios through the engine, and compare with what they expect",
                  replay_command, status);
  command.add_option("FILE", arguments.files, "A scenario in JSON or YAML, or many in JSON Lines")
      ->required();
  add_repeatable(command, "--policy", arguments.policy, "A policy to add to each scenario's own")
      ->type_name("PATH");
  add_settings(command, arguments.settings);
  add_kueue_version(command, arguments.kueue_version, "that of each scenario");
  add_choice(command, "--format", arguments.format, "For people, or one JSON line for each scenario");
  add_file(command, "--report", arguments.report, "Draw each scenario as a timeline, on one HTML page");
}

}  // namespace

void add_policy_commands(CLI::App& app, ExitStatus& status) {
  for (const auto add : {add_verify, add_diff, add_explain, add_simulate, add_compile, add_import, add_format,
                         add_replay, add_lsp})
    add(app, status);
}

}  // namespace kueuec::cli
