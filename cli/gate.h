#pragma once

// Verifying, for a command that must then say yes or no.

#include "cli/inputs.h"
#include "verifier/baseline.h"

namespace kueuec::cli {

std::optional<verifier::Baseline> read_baseline(const std::string& path, Sources& sources,
                                                Diagnostics& diagnostics);

/// Verifies with the baseline and the workers, if any, and shows progress. Nothing if those cannot be read.
std::optional<verifier::Report> verify_at_gate(const Policy& policy, std::span<const InputFile> inputs,
                                               const ClusterInputs& cluster, GateArguments gate,
                                               Sources& sources, Diagnostics& diagnostics);

ExitStatus exit_status_of(std::span<const verifier::Result> results, std::optional<Level> fail_on);

}  // namespace kueuec::cli
