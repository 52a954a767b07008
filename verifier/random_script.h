#pragma once

#include <cstdint>
#include <random>
#include <span>

#include "verifier/rehearsal.h"

namespace kueuec::verifier {

/// Submits and finishes jobs at random, in sizes at which the policy's numbers make a difference. The same
/// seed gives the same script on every machine.
class RandomScript {
 public:
  enum class Jobs : std::uint8_t { Samples, Any };

  RandomScript(Rehearsal& rehearsal, std::uint64_t seed) : rehearsal_(rehearsal), random_(seed) {}

  /// Plays one more step, in some of these live queues.
  void step(std::span<const QueueId> queues);
  /// Plays a whole short script in which more is submitted than fits. It stops at a step that never settles.
  void contend(std::span<const QueueId> queues, Jobs jobs);
  std::size_t below(std::size_t bound) { return random_() % bound; }

 private:
  std::vector<Job> contenders(std::span<const QueueId> queues, Jobs jobs);
  Job job_for(QueueId queue);
  Amount amount_for(QueueId queue, Cell cell);

  Rehearsal& rehearsal_;
  std::mt19937_64 random_;
};

}  // namespace kueuec::verifier
