// The engine defines who may be a victim. What the proofs take for granted about that is held against it.

#include <catch2/catch_test_macros.hpp>

#include "tests/verifier/refutation.h"
#include "tests/verifier/verified.h"
#include "verifier/context/priorities.h"
#include "verifier/proofs/evictability.h"
#include "verifier/search/random_script.h"

namespace kueuec::testing {
namespace {

/// Returns how many it checked.
int check_evictions(const verifier::Simulator& simulator) {
  const auto queue_of = [&](const std::string& key) {
    return simulator.script().jobs[simulator.job_named(key)].queue;
  };
  int count = 0;
  for (const verifier::Simulator::StepRecord& record : simulator.records()) {
    for (const auto& [victim, eviction] : record.outcome.preempted) {
      CAPTURE(victim, eviction.preemptor);
      CHECK(may_evict(simulator.context(), queue_of(eviction.preemptor), queue_of(victim)));
      CHECK(may_be_preempted(simulator.context(), queue_of(victim), nullptr));
      ++count;
    }
  }
  return count;
}

TEST_CASE("the verifier allows for every victim that the engine chooses") {
  int evictions = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const GeneratedPolicy generated = seed % 2 == 0 ? generate_policy(seed) : generate_ruled_policy(seed);
    INFO(describe(generated, seed));
    const verifier::Options options{.checks = {Check::Unused}, .only_samples = generated.only_samples};
    const Verified verified(generated.source, generated.configuration, options);
    const verifier::VerificationContext context(verified.policy(), options);
    std::vector<QueueId> queues;
    for (const QueueId queue : context.table().queues.ids()) {
      if (context.traffic(queue).is_live) queues.push_back(queue);
    }
    verifier::Simulator simulator(context);
    verifier::RandomScript random(simulator, seed);
    for (int script = 0; script < 10 && !queues.empty(); ++script) {
      simulator.reset();
      for (int step = 0; step < 12 && simulator.has_settled(); ++step) random.step(queues);
      evictions += check_evictions(simulator);
    }
  }
  CHECK(evictions > 1000);
}

}  // namespace
}  // namespace kueuec::testing
