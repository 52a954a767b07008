#pragma once

// Verifying, for a command that must then say yes or no.

#include "cli/inputs.h"
#include "verifier/baseline.h"

namespace kueuec::cli {

std::optional<verifier::Baseline> read_baseline(const std::string& path, Sources& sources,
                                                Diagnostics& diagnostics);

/// What a verification reads beside the policy.
struct GateInputs {
  std::optional<verifier::Baseline> baseline;
  std::vector<verifier::Worker> workers;
  std::optional<simulator::Load> history;

  /// Nothing after an error.
  static std::optional<GateInputs> read(const ClusterInputs& cluster, const GateArguments& gate,
                                        Sources& sources, Diagnostics& diagnostics);
};

/// A policy with the jobs of the history among its samples, and the options to verify it with.
class GatedPolicy {
 public:
  /// `inputs` must outlast it.
  GatedPolicy(Policy policy, const std::string& cluster, const GateArguments& gate, const GateInputs& inputs);
  GatedPolicy(const GatedPolicy&) = delete;
  GatedPolicy& operator=(const GatedPolicy&) = delete;
  ~GatedPolicy() = default;

  const Policy& policy() const { return policy_; }
  const verifier::Options& options() const { return options_; }
  /// Null if there is none.
  const simulator::Load* history() const { return history_; }

 private:
  Policy policy_;
  verifier::Options options_;
  const simulator::Load* history_;
  std::vector<verifier::ObservedLoop> loops_;
};

/// Verifies with the baseline, the workers and the history, if any, and shows progress. Nothing if those
/// cannot be read.
std::optional<verifier::Report> verify_at_gate(const Policy& policy, std::span<const InputFile> inputs,
                                               const ClusterInputs& cluster, const GateArguments& gate,
                                               Sources& sources, Diagnostics& diagnostics);

ExitStatus exit_status_of(std::span<const verifier::Result> results, std::optional<Level> fail_on);

}  // namespace kueuec::cli
