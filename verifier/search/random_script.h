#pragma once

#include <cstdint>
#include <span>

#include "verifier/search/dice.h"
#include "verifier/stage/rehearsal.h"

namespace kueuec::verifier {

/// Submits and finishes jobs at random, in sizes at which the policy's numbers make a difference. The same
/// seed gives the same script on every machine.
class RandomScript {
 public:
  RandomScript(Rehearsal& rehearsal, std::uint64_t seed) : rehearsal_(rehearsal), dice_(seed) {}

  /// Plays one more step, in some of these live queues.
  void step(std::span<const QueueId> queues);
  std::size_t below(std::size_t bound) { return dice_.below(bound); }

 private:
  Job job_for(QueueId queue);
  Amount amount_for(QueueId queue, Cell cell);

  Rehearsal& rehearsal_;
  Dice dice_;
};

}  // namespace kueuec::verifier
