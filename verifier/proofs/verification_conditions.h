#pragma once

// Every way in which a workload that fits unused nominal quota can be left waiting, as a condition on one
// state. Each condition is implied by what it stands for, so if none can hold, the guarantee is proved.
// docs/proofs.md gives the argument.

#include <cstdint>
#include <vector>

#include "verifier/proofs/overtaking.h"
#include "verifier/proofs/termination.h"

namespace kueuec::verifier {

struct VerificationCondition {
  enum class Kind : std::uint8_t {
    /// Its quota is lent to workloads that it may not evict.
    Lent,
    /// A `reserve` rule holds its quota for a workload of another queue.
    Held,
    /// A head of another queue reserves the room again in every cycle.
    Reserved,
    /// The scan settles on another flavor, where it must borrow and so cannot reclaim.
    Strays,
    /// It loses one turn, resumes its scan past its home, and is set aside.
    ScansPast,
  };

  Kind kind;
  Term condition;
  /// What makes a model likelier to happen on the engine.
  std::vector<Term> wishes;
  std::vector<Overtaking::Booking> bookings;
};

/// Those that can strike a cluster at rest and that the policy does not rule out by itself, the simplest
/// first.
std::vector<VerificationCondition> conditions_at_rest(SymbolicState& state);

/// That preemptions without end would make a difference to the pending workload.
Term suffers_from(const LoopSuspects& suspects, SymbolicState& state);

}  // namespace kueuec::verifier
