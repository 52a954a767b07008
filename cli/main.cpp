#include <llvm/ADT/StringExtras.h>

#include "cli/arguments.h"
#include "cli/completion.h"
#include "cli/console.h"

namespace kueuec::cli {
namespace {

/// CLI11 tells the choices of an option only as a part of its type, such as `TEXT:{a,b}`.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const llvm::StringRef list = llvm::StringRef(type).split('{').second.split('}').first;
  std::vector<std::string> choices;
  for (const llvm::StringRef choice : llvm::split(list, ',')) {
    if (!choice.empty()) choices.push_back(choice.str());
  }
  return choices;
}

std::vector<CommandOutline> outline_of(const CLI::App& app) {
  std::vector<CommandOutline> commands;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    std::vector<OptionOutline>& options =
        commands.emplace_back(command->get_name(), command->get_description()).options;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name :
           option->get_positional() ? std::vector<std::string>(1) : option->get_lnames())
        options.push_back(
            {name, option->get_description(), option->get_items_expected_max() > 0, choices_of(*option)});
    }
  }
  return commands;
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Verifies, compiles and runs quota policy for Kubernetes Kueue.", "kueuec");
  app.set_version_flag("--version", "kueuec " KUEUEC_VERSION);
  app.footer(
      "Exit status: 0 fine, 1 the answer is no, 2 bad input or usage, 3 an error-level check stayed "
      "undecided.");
  app.require_subcommand(0, 1);

  ExitStatus status = ExitStatus::Fine;
  add_policy_commands(app, status);
  add_fix_command(app, status);
  add_cluster_commands(app, status);
  Shell shell = Shell::Bash;
  CLI::App& completion =
      *app.add_subcommand("completion", "Print what a shell needs to complete these commands");
  add_choice(completion, "SHELL", shell, "As in `source <(kueuec completion bash)`");
  completion.callback([&] {
    if (!write_result("-", completion_script(shell, outline_of(app)))) status = ExitStatus::BadInput;
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::Fine : ExitStatus::BadInput;
  } catch (const std::bad_alloc&) {
    return refuse("there is not enough memory for this input");
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return ExitStatus::BadInput;
}

}  // namespace
}  // namespace kueuec::cli

int main(int argc, char** argv) { return static_cast<int>(kueuec::cli::run(argc, argv)); }
