#pragma once

// Verifying, for a command that must then say yes or no.

#include "cli/inputs.h"

namespace kueuec::cli {

/// Verifies with the baseline and the workers, if any, and shows progress. Nothing if those cannot be read.
std::optional<verifier::Report> verify_at_gate(const Policy& policy, std::span<const InputFile> inputs,
                                               const ClusterInputs& cluster, GateArguments gate,
                                               Sources& sources, Diagnostics& diagnostics);

ExitStatus exit_status_of(std::span<const verifier::Result> results, std::optional<Level> fail_on);

}  // namespace kueuec::cli
