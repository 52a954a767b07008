#pragma once

// The verifier. docs/verifier.md says what each verdict promises.

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec::verifier {

enum class Check : std::uint8_t { NeverAdmitted, OverCommit, PreemptionCycle, Guarantee };
constexpr auto spellings(Check) {
  return spelled_as("never-admitted", "over-commit", "preemption-cycle", "guarantee");
}

enum class Verdict : std::uint8_t { Violated, Unknown, Proved };
constexpr auto spellings(Verdict) { return spelled_as("violated", "unknown", "proved"); }

enum class SubjectKind : std::uint8_t { Queue, Cohort, LocalQueue, Workload, Flavor, Resource };
constexpr auto spellings(SubjectKind) {
  return spelled_as("queue", "cohort", "localQueue", "workload", "flavor", "resource");
}

struct Options {
  /// The checks to run, each raised to an error. Empty for all, at their own levels.
  std::vector<Check> checks;
  /// A queue that has samples gets only copies of them.
  bool only_samples = false;
  /// The input is the whole cluster: what it does not define does not exist.
  bool complete = false;
  /// Whether to write out each violation's scenario, which can be as large as the policy.
  bool traces = false;
};

struct Result {
  Check check;
  SubjectKind subject_kind;
  std::string subject;
  Span span;
  Verdict verdict = Verdict::Unknown;
  Level level = Level::Error;
  std::string message;
  /// What happens, in order.
  std::vector<std::string> story;
  /// The lines of policy that make it possible.
  std::vector<Label> causes;
  /// What to look into. Unlike `fix`, this has not been tried.
  std::string help;
  /// A change after which the check was proved.
  std::string fix;
  /// A scenario that shows the violation.
  Value trace;
  /// Results that have the same one, if it is not empty, have one cause.
  std::string cause;
};

struct Report {
  /// By check, and then in the order of the policy.
  std::vector<Result> results;
  /// What was left unchecked, and how to have it checked.
  std::vector<std::string> notes;
  /// What the verdicts rely on.
  std::vector<std::string> assumptions;

  bool has_error(Verdict verdict) const;
};

/// `sources` only tells in which syntax to word a fix.
Report verify(const Policy& policy, const Sources& sources, const Options& options);

}  // namespace kueuec::verifier
