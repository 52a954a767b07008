#pragma once

#include <functional>
#include <vector>

#include "verifier/proofs/claimant.h"

namespace kueuec::verifier {

/// A claim, in any state of its tree in which it holds. Most questions for Z3 are about one of these.
class Situation {
 public:
  Situation(const World& of_world, const Entitlement& made);

  /// Whether a neighbour has this habit.
  bool some_neighbour(const std::function<bool(const Habits&)>& has) const;
  /// That its home does not have room for it right now.
  Term is_short() const;
  /// What rules are told of the claimant, and of a copy of `sample` or with null any workload that runs.
  Profile claimant_profile() const;
  Profile victim_profile(const Sample* sample) const;
  /// That some neighbour's workload of this priority is one that the claimant's rules for `scope` do not
  /// reach.
  Term is_protected(Term victim_priority, PreemptionScope scope = PreemptionScope::Borrowers,
                    const Sample* victim = nullptr);

  /// Plays Z3's last model on the engine, up to the claimant's arrival. `priority` replaces that of the
  /// neighbours' made-up jobs.
  void stage(Rehearsal& rehearsal, std::optional<std::int32_t> priority = std::nullopt);
  /// That little is running, in round numbers, and nothing in the claimant's own queue.
  std::vector<Term> wishes();

  const World& world;
  const Table& table;
  const Entitlement claim;
  const Table::Queue& queue;
  const std::vector<QueueId> neighbours;
  smt::Solver solver;
  UsageModel model;
  const Claimant claimant;
  /// Of the neighbours' workloads that are not copies of samples.
  const Term borrower_priority;
};

}  // namespace kueuec::verifier
