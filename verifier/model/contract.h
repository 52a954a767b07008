#pragma once

#include <cstdint>

#include "compiler/base/spelling.h"

namespace kueuec::verifier {

/// What the step model takes for granted of the engine. Everything else about a cycle is left open.
///
/// The tests hold the engine's cycles against these, and check that each is needed for some proof.
enum class Contract : std::uint8_t {
  // The flavor scan.

  /// No flavor is given on which the workload could neither fit nor preempt.
  FlavorIsFeasible,
  /// It is given none only if a scan starts past its home, or its home is not feasible either.
  NoFitNeedsNoHome,
  /// It seeks victims exactly if it is short of quota, but for one quirk of `prefer preempting`.
  PreemptsOnlyIfShort,
  /// A scan does not pass a flavor that fits without borrowing, and does not prefer a worse one to its home.
  ScanTakesTheBest,
  /// A flavor counts as one to preempt on only if the candidates hold enough of each resource.
  ScanCountsCandidates,
  /// The next scan starts afresh, unless this one stopped early and its turn was then lost.
  ScanResumesAfterStop,

  // The search for victims.

  /// Victims make room, and are taken only from queues that borrow and against which it has a right.
  VictimsAreLegal,
  /// A search fails only once no candidate is left.
  SearchIsExhaustive,
  /// A workload that runs is evicted only once the candidates that are already stopping are used up.
  StoppingVictimsFirst,
  /// One of its own queue is evicted only once the candidates in other queues are used up.
  OwnVictimsLast,

  // The cycle.

  /// A head that reaches less far up the tree for its quota is served first, and then the higher priority.
  OrderByBorrowing,
  /// A head of another queue preempts only if it is short, and evicts only where its rules let it.
  RivalsPreemptLegally,
  /// What is booked before a turn pushes no queue or cohort above its limit.
  BookingsRespectLimits,
  /// At its turn, the victims of earlier heads count as gone.
  EarlierVictimsAreGone,
  /// A turn is lost only to a head that has the same victim, or that has booked the room.
  LosesOnlyItsRoom,
  /// Heads that come after a preemptor leave it the room that its victims will free.
  BookingKeepsRoom,
  /// Heads that come after a reservation leave it alone, and it takes all that there is of something.
  ReservationKeepsRoom,
  /// Quota is above a limit only while victims stop, and only after admissions that counted them as gone.
  HeldTwiceOnlyByVictims,
};
constexpr auto spellings(Contract) {
  return spelled_as("FlavorIsFeasible", "NoFitNeedsNoHome", "PreemptsOnlyIfShort", "ScanTakesTheBest",
                    "ScanCountsCandidates", "ScanResumesAfterStop", "VictimsAreLegal", "SearchIsExhaustive",
                    "StoppingVictimsFirst", "OwnVictimsLast", "OrderByBorrowing", "RivalsPreemptLegally",
                    "BookingsRespectLimits", "EarlierVictimsAreGone", "LosesOnlyItsRoom", "BookingKeepsRoom",
                    "ReservationKeepsRoom", "HeldTwiceOnlyByVictims");
}

}  // namespace kueuec::verifier
