#pragma once

#include <functional>
#include <vector>

#include "verifier/proofs/symbolic_workload.h"

namespace kueuec::verifier {

/// A claim, in any state of its tree in which it holds. Most questions for Z3 are about one of these.
class SymbolicState {
 public:
  SymbolicState(const VerificationContext& of_context, const QuotaClaim& made);

  /// Whether a neighbour has this property.
  bool some_neighbour(const std::function<bool(const QueueSummary&)>& has) const;
  /// That its home does not have room for it right now.
  Term is_short() const;
  /// What rules are told of the pending workload, and of a copy of `sample` or with null any workload that
  /// runs.
  Profile pending_profile() const;
  Profile victim_profile(const Sample* sample) const;
  /// That some neighbour's workload of this priority is one that the pending workload's rules for `scope` do
  /// not reach.
  Term is_protected(Term victim_priority, PreemptionScope scope = PreemptionScope::Borrowers,
                    const Sample* victim = nullptr);

  /// Plays Z3's last model on the engine, up to the pending workload's arrival. `priority` replaces that of
  /// the neighbours' made-up jobs.
  void reproduce(Simulator& simulator, std::optional<std::int32_t> priority = std::nullopt);
  /// That little is running, in round numbers, and nothing in the pending workload's own queue.
  std::vector<Term> wishes();

  const VerificationContext& context;
  const Table& table;
  const QuotaClaim claim;
  const Table::Queue& queue;
  const std::vector<QueueId> neighbours;
  smt::Solver solver;
  UsageModel model;
  const SymbolicWorkload pending;
  /// Of the neighbours' workloads that are not copies of samples.
  const Term borrower_priority;
};

}  // namespace kueuec::verifier
