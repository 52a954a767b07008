#pragma once

#include <string>

#include "cli/commands.h"
#include "compiler/base/diagnostic_text.h"
#include "verifier/verifier.h"

namespace kueuec::cli {

/// What is not proved, the worst first, with findings that have one cause shown as one; then a summary.
std::string report_as_text(const verifier::Report& report, const TextRenderer& renderer);
std::string report_as_json(const verifier::Report& report, const Sources& sources);

ExitStatus exit_status_of(const verifier::Report& report);

}  // namespace kueuec::cli
