#pragma once

// Running a scenario. docs/reference/scenarios.md describes the format.

#include <optional>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "runtime/scenario/cluster.h"

namespace kueuec {

/// The time of a scenario that does not give one.
inline constexpr Instant default_scenario_start{1'767'225'600};

struct ReplayOptions {
  /// Compiled together with the scenario's own objects and policy.
  std::vector<std::string> policy_paths;
  /// `NAME=VALUE`, for the parameters of the policy.
  std::vector<std::string> settings;
  /// In place of the scenario's own.
  std::optional<KueueVersion> kueue_version;
  /// Whether to ask why each workload that a step submits or preempts is left waiting.
  bool explain = false;
};

struct StepResult {
  Span span;
  std::vector<std::string> finished;
  std::vector<std::string> stopped;
  std::vector<std::string> submitted;
  Outcome outcome;
  /// By workload, if `explain` is on.
  std::map<std::string, Explanation> waiting;
  /// How the outcome differs from the step's `expect`.
  std::vector<std::string> differences;
};

struct ReplayResult {
  std::string name;
  std::vector<StepResult> steps;

  bool is_as_expected() const;
};

/// Nothing if the scenario is malformed, which is then reported.
std::optional<ReplayResult> replay(const Value& scenario, const ReplayOptions& options, Sources& sources,
                                   Diagnostics& diagnostics);

/// `replay` for the text of one scenario in JSON, parsing each applied object only when its turn comes. That
/// takes far less memory, but keeps no spans, so it gives nothing whenever there is something to report. Then
/// use `replay`. It may add spaces to the text.
std::optional<ReplayResult> replay_streaming(std::string& text, const ReplayOptions& options);

}  // namespace kueuec
