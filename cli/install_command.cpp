#include <fmt/format.h>

#include "cli/cluster_commands.h"
#include "cli/console.h"
#include "compiler/base/files.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "runtime/controller/config/settings.h"

namespace kueuec::cli {

ExitStatus install_command(const InstallArguments& arguments) {
  controller::InstallOptions options = arguments.options;
  if (const std::string& path = arguments.configuration; !path.empty()) {
    std::expected<std::string, std::string> text = read_file(path);
    if (!text) return refuse(fmt::format("cannot read {}: {}", path, text.error()));
    const auto settings = controller::read_settings(path, *text);
    if (!settings) return refuse(settings.error());
    for (const std::string& setting : settings->unsupported)
      print_message(fmt::format("warning: {}\n", printable(setting)));
    options.configuration = std::move(*text);
  }
  const auto objects = controller::installation(options);
  if (!objects) return refuse(objects.error());
  return write_result(arguments.output, to_yaml(*objects)) ? ExitStatus::Fine : ExitStatus::BadInput;
}

ExitStatus uninstall_command(const controller::UninstallOptions& options) {
  const auto done =
      controller::uninstall(options, [](std::string_view step) { print_message(printable(step) + '\n'); });
  return done ? ExitStatus::Fine : refuse(done.error());
}

}  // namespace kueuec::cli
