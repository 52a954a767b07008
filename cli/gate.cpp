#include "cli/gate.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "cli/progress.h"
#include "compiler/base/text.h"
#include "reports/verdicts.h"
#include "simulator/history_samples.h"
#include "verifier/baseline.h"
#include "verifier/fixes/fix.h"

namespace kueuec::cli {
namespace {

std::optional<std::vector<verifier::Worker>> read_workers(std::span<const std::string> parts,
                                                          const ClusterInputs& manager, Sources& sources,
                                                          Diagnostics& diagnostics) {
  std::map<std::string, PolicyArguments> inputs;
  for (const llvm::StringRef part : parts) {
    const auto [name, path] = part.split('=');
    PolicyArguments& worker = inputs[name.str()];
    worker.paths.push_back(path.str());
    worker.allows_remote = manager.allows_remote;
    worker.kueue_version = manager.kueue_version;
  }
  std::vector<verifier::Worker> workers;
  for (const auto& [name, input] : inputs) {
    std::optional<Policy> policy = read_policy(input, sources, diagnostics);
    if (!policy) return std::nullopt;
    workers.push_back({name, std::move(*policy)});
  }
  return workers;
}

}  // namespace

std::optional<verifier::Baseline> read_baseline(const std::string& path, Sources& sources,
                                                Diagnostics& diagnostics) {
  return read_source(path, sources, diagnostics).and_then([&](FileId file) {
    return verifier::Baseline::read(sources, file, diagnostics);
  });
}

std::optional<GateInputs> GateInputs::read(const ClusterInputs& cluster, const GateArguments& gate,
                                           Sources& sources, Diagnostics& diagnostics) {
  GateInputs inputs;
  if (!cluster.history.empty()) {
    inputs.history = read_history_file(cluster.history, sources, diagnostics);
    if (!inputs.history) return std::nullopt;
  }
  if (!cluster.baseline.empty()) {
    inputs.baseline = read_baseline(cluster.baseline, sources, diagnostics);
    if (!inputs.baseline) return std::nullopt;
  }
  std::optional<std::vector<verifier::Worker>> workers =
      read_workers(gate.workers, cluster, sources, diagnostics);
  if (!workers) return std::nullopt;
  inputs.workers = std::move(*workers);
  return inputs;
}

GatedPolicy::GatedPolicy(Policy policy, const std::string& cluster, const GateArguments& gate,
                         const GateInputs& inputs)
    : policy_(std::move(policy)),
      options_(gate.options),
      history_(inputs.history ? &*inputs.history : nullptr) {
  if (history_ != nullptr) loops_ = simulator::add_history(policy_, *history_, options_.threads);
  options_.observed_loops = loops_;
  options_.baseline = inputs.baseline ? &*inputs.baseline : nullptr;
  options_.workers = inputs.workers;
  options_.cluster = cluster;
}

std::optional<verifier::Report> verify_at_gate(const Policy& policy, std::span<const InputFile> inputs,
                                               const ClusterInputs& cluster, const GateArguments& gate,
                                               Sources& sources, Diagnostics& diagnostics) {
  const std::optional<GateInputs> more = GateInputs::read(cluster, gate, sources, diagnostics);
  if (!more) return std::nullopt;
  const GatedPolicy gated(policy, cluster.name, gate, *more);
  verifier::Report report = verifier::verify_and_fix(gated.policy(), sources, inputs,
                                                     ProgressLine().watch(gated.options()), gated.history());
  if (const std::size_t count = more->baseline ? more->baseline->count_outdated(report, gated.options()) : 0;
      count > 0) {
    report.notes.push_back(
        fmt::format("the baseline has {} that no longer {}; write it again, or {} can come back unseen",
                    count_of(count, "finding"), count == 1 ? "occurs" : "occur", count == 1 ? "it" : "they"));
  }
  return report;
}

ExitStatus exit_status_of(std::span<const verifier::Result> results, std::optional<Level> fail_on) {
  ExitStatus status = ExitStatus::Fine;
  for (const verifier::Result& result : results) {
    if (!reports::fails(result, fail_on)) continue;
    if (result.verdict() == verifier::Verdict::Violated) return ExitStatus::No;
    status = ExitStatus::Undecided;
  }
  return status;
}

}  // namespace kueuec::cli
