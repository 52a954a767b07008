#pragma once

// Heads of other queues that are served first, and book what a claimant had counted on.

#include <optional>

#include "verifier/proofs/situation.h"

namespace kueuec::verifier {

/// Which of the heads that are admitted have a lower priority than the claimant, or are newer.
enum class Outranked : std::uint8_t { Nobody, ThoseThatCannotBorrow, Everyone };

/// Who may be served before the claimant.
struct Rivals {
  /// The queues whose heads are admitted, or book for a preemption. Empty for none.
  std::function<bool(QueueId)> admitted;
  std::optional<Bookers> reserving;
  /// Only from outside the claim's owner, since the claimant is the only one that waits inside.
  bool are_outsiders = false;
  Outranked outranked = Outranked::Nobody;
  /// It was served as a borrower, whatever it would be now.
  bool was_borrowing = false;
};

struct Overtaking {
  /// What another queue's head books of one cell.
  struct Booking {
    QueueId queue;
    Cell cell;
    Term amount;
  };

  /// It fits at home, with any victims of its own gone, until the heads before it have booked.
  Term condition;
  /// That a head before it is admitted to one of its cells at all.
  Term is_preceded;
  /// What makes a model likelier to happen on the engine.
  std::vector<Term> wishes;
  std::vector<Booking> bookings;
};

Overtaking model_overtaking(Situation& situation, const Rivals& rivals);

/// Whether a head that is served before one within its nominal quota must be within its own too.
bool order_respects_nominal(const World& world, HolderId root);

}  // namespace kueuec::verifier
