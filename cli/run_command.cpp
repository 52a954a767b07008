#include "cli/console.h"
#include "runtime/controller/controller.h"

namespace kueuec::cli {

ExitStatus run_command(const RunArguments& arguments) {
  const auto result = run_controller({.kubeconfig = arguments.kubeconfig, .table = arguments.table});
  if (result) return ExitStatus::Fine;
  print_message("error: " + result.error() + '\n');
  return ExitStatus::BadInput;
}

}  // namespace kueuec::cli
