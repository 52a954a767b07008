#pragma once

// Asking the table's decisions about workloads, and asking again when time may have changed the answer.

#include "runtime/engine/state.h"

namespace kueuec::engine {

struct Question {
  WorkloadId workload;
  WorkloadId victim = no_id<WorkloadId>;
  // The traits of `workload` that its record does not tell.
  bool borrows = false;
  bool is_admissible = true;
  bool is_preempting = false;
  /// For a victim that has yet to start. It is asked about as it will be once it has run for good.
  bool victim_borrows = false;
};

bool says_yes(const State& state, const Decision& decision, const Question& question);

/// The nearest of a queue's rules with this verb that holds, or null.
inline const Table::Rule* find_rule(const State& state, QueueId queue, Verb verb, const Question& question) {
  for (const Table::Rule& rule : state.table->queues[queue].rules) {
    if (rule.verb == verb && says_yes(state, state.table->decisions[rule.decision], question)) return &rule;
  }
  return nullptr;
}

/// Whether the `preempt` and `protect` rules would let a workload of one queue evict the victim.
bool may_evict(const State& state, QueueId queue, const Question& question);

/// The rule that keeps out a queued workload, or null.
const Table::Rule* find_rejection(State& state, WorkloadId workload);

/// Sets the clock, and reviews each workload whose alarm has come.
void advance(State& state, Instant now);

/// A digest of what rules can tell about a workload that is not fixed, which recurs although time goes on.
std::uint64_t digest_traits(const State& state, WorkloadId workload);

}  // namespace kueuec::engine
