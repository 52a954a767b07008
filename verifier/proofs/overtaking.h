#pragma once

// Heads of other queues that are served first, and book what a pending workload had counted on.

#include <optional>

#include "verifier/proofs/symbolic_state.h"

namespace kueuec::verifier {

/// Which of the heads that are admitted have a lower priority than the pending workload, or are newer.
enum class Outranked : std::uint8_t { Nobody, ThoseThatCannotBorrow, Everyone };

/// Who may be served before the pending workload.
struct Rivals {
  /// The queues whose heads are admitted, or book for a preemption. Empty for none.
  std::function<bool(QueueId)> admitted;
  std::optional<Bookers> reserving;
  /// Only from outside the claim's owner, since the pending workload is the only one that waits inside.
  bool are_outsiders = false;
  Outranked outranked = Outranked::Nobody;
  /// It was served as a borrower, whatever it would be now.
  bool was_borrowing = false;
};

struct Overtaking {
  /// What another queue's head books of one flavor resource.
  struct Booking {
    QueueId queue;
    FlavorResource flavor_resource;
    Term amount;
  };

  /// It fits at home, with any victims of its own gone, until the heads before it have booked.
  Term condition;
  /// That a head before it is admitted to one of its flavor resources at all.
  Term is_preceded;
  /// What makes a model likelier to happen on the engine.
  std::vector<Term> wishes;
  std::vector<Booking> bookings;
};

Overtaking model_overtaking(SymbolicState& state, const Rivals& rivals);

/// Whether a head that is served before one within its nominal quota must be within its own too.
bool order_respects_nominal(const VerificationContext& context, QuotaNodeId root);

}  // namespace kueuec::verifier
