#pragma once

#include <cstdint>
#include <span>

#include "verifier/search/random.h"
#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// Submits and finishes jobs at random, in sizes at which the policy's numbers make a difference. The same
/// seed gives the same script on every machine.
class RandomScript {
 public:
  RandomScript(Simulator& simulator, std::uint64_t seed) : simulator_(simulator), random_(seed) {}

  /// Plays one more step, in some of these live queues.
  void step(std::span<const QueueId> queues);
  std::size_t below(std::size_t bound) { return random_.below(bound); }

 private:
  Job job_for(QueueId queue);
  /// False if no job that runs has more than one.
  bool finish_a_pod();
  Amount amount_for(QueueId queue, FlavorResource flavor_resource);

  Simulator& simulator_;
  Random random_;
};

}  // namespace kueuec::verifier
