#pragma once

// The verifier. docs/verifier.md says what each verdict promises.

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/base/workload.h"
#include "compiler/policy/claims.h"
#include "compiler/policy/policy.h"
#include "verifier/evidence.h"

namespace kueuec::smt {
class SolverCache;
}  // namespace kueuec::smt

namespace kueuec::verifier {

class Baseline;
struct Fix;

enum class Verdict : std::uint8_t { Violated, Unknown, Proved };
constexpr auto spellings(Verdict) { return spelled_as("violated", "unknown", "proved"); }

enum class Timing : std::uint8_t {
  /// Victims stop and workloads are requeued after any delay, pods finish one by one, and a job has any
  /// number of pod sets and may accept partial admission.
  Any,
  /// None of that, apart from what the samples have.
  Instant,
};
constexpr auto spellings(Timing) { return spelled_as("any", "instant"); }

/// A copy of a sample that was in the cluster when a simulation met a loop of preemptions.
struct ObservedJob {
  /// Its position among the policy's samples.
  std::size_t sample = 0;
  /// Unset if it waited.
  std::optional<Admission> admission;
};
/// Those that ran come first, in the order in which they started.
using ObservedLoop = std::vector<ObservedJob>;

/// How far a check has come.
struct Progress {
  Check check;
  std::size_t done = 0;
  std::size_t total = 0;
};

/// A cluster to which MultiKueue sends the workloads of the policy that is verified.
struct Worker {
  /// That of its MultiKueueCluster.
  std::string name;
  Policy policy;
};

struct Options {
  /// The checks to run, each raised to an error. Empty for all, at their own levels. What the
  /// policy asserts is checked either way.
  std::vector<Check> checks;
  /// In place of a check's own level. Without a level, it does not run. What is asserted stays an error.
  std::map<Check, std::optional<Level>> levels;
  /// Findings that are known already.
  const Baseline* baseline = nullptr;
  std::span<const Worker> workers;
  Timing timing = Timing::Any;
  /// The search for a loop tries these first.
  std::span<const ObservedLoop> observed_loops;
  /// A queue that has samples gets only copies of them.
  bool only_samples = false;
  /// The input is the whole cluster: what it does not define does not exist.
  bool complete = false;
  /// Whether to write out each violation's scenario, which can be as large as the policy.
  bool traces = false;
  /// If not empty, the checks may skip every other subject.
  std::string subject;
  /// The same for several.
  std::function<bool(std::string_view subject)> is_of_interest;
  /// Whether to look for counterexamples. Without them, what is not proved may be left unknown.
  bool refutes = true;
  /// Whether `assert CHECK` and `allow CHECK` have a say in what runs, and in the results.
  bool heeds_claims = true;
  /// Whether a fix that takes rules which Kueue lacks is as good as any other.
  bool welcomes_rules = false;
  /// No result depends on it.
  unsigned threads = 1;
  /// Called from one thread at a time.
  std::function<void(const Progress&)> on_progress;
  /// Lets several runs share what Z3 has answered. Without one, a run has its own.
  smt::SolverCache* solver_cache = nullptr;
};

inline constexpr Duration unbounded_delay{std::numeric_limits<std::int64_t>::max()};

/// Of a `guarantee` that is about room on nodes. It is advice beside the check, and not the check itself.
inline constexpr std::string_view placement_aspect = "placement";

struct Result {
  Check check;
  SubjectKind subject_kind;
  std::string subject;
  Span span;
  Level level = Level::Error;
  /// Without any, the verdict is `unknown`.
  std::variant<std::monostate, Counterexample, Proof> evidence;
  std::string message;
  /// What happens, in order.
  std::vector<std::string> story;
  /// The queues to which the story submits, in the order of their first appearance.
  std::vector<std::string> queues;
  /// The lines of policy that make it possible.
  std::vector<Label> causes;
  /// Of an `unknown`: what was proved, and how far a violation was searched for.
  std::string covered;
  /// What to look into. Unlike `fix`, this has not been tried.
  std::string help;
  /// A change after which the check was proved. Only `verify_and_fix` looks for one.
  std::shared_ptr<const Fix> fix;
  /// A scenario that shows the violation.
  Value trace;
  /// Results that have the same one, if it is not empty, have one cause.
  std::string cause;
  /// The reason of the `allow` that silences it.
  std::string allowed;
  /// For a guarantee that is proved: how long rules that look at the time can hold it up.
  Duration delay;
  /// Tells it from other results of the same check and subject.
  std::string aspect;
  bool is_in_baseline = false;

  const Proof* proof() const { return std::get_if<Proof>(&evidence); }
  const Counterexample* counterexample() const { return std::get_if<Counterexample>(&evidence); }
  Verdict verdict() const {
    if (proof() != nullptr) return Verdict::Proved;
    return counterexample() != nullptr ? Verdict::Violated : Verdict::Unknown;
  }

  /// The same in every run, wherever its lines move.
  std::string identity() const {
    return std::string(spell(check)) + ' ' + std::string(spell(subject_kind)) + ' ' + subject +
           (aspect.empty() ? "" : ": " + aspect);
  }
  /// It then fails no run, and is not shown as text.
  bool is_silenced() const { return !allowed.empty() || is_in_baseline; }
  /// Whether it is something to show.
  bool is_finding() const { return verdict() != Verdict::Proved && !is_silenced(); }
};

struct Report {
  /// By check, and then in the order of the policy.
  std::vector<Result> results;
  /// What was left unchecked, and how to have it checked.
  std::vector<std::string> notes;
  /// What the verdicts rely on.
  std::vector<std::string> assumptions;
  /// How many cycles of the engine its proofs took: with the solver cache's, a measure of work that needs no
  /// clock.
  std::size_t cycles_explored = 0;

  bool has_error(Verdict verdict) const;
};

Report verify(const Policy& policy, const Options& options);

}  // namespace kueuec::verifier
