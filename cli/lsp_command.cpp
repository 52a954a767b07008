#include "cli/commands.h"
#include "editors/lsp/server.h"

namespace kueuec::cli {

ExitStatus lsp_command(const PolicyArguments& arguments) {
  return lsp::serve(arguments) ? ExitStatus::Fine : ExitStatus::No;
}

}  // namespace kueuec::cli
