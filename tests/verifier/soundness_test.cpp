// A random attack on whatever the verifier proves about generated policies. One hit is a wrong proof.

#include <iostream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/refutation.h"
#include "tests/verifier/verified.h"
#include "verifier/search/besieger.h"
#include "verifier/search/random_script.h"

namespace kueuec::testing {
namespace {

using verifier::Hunt;
using verifier::Rehearsal;
using verifier::Result;
using verifier::Verdict;

constexpr std::size_t plots_per_tree = 1200;
constexpr std::size_t sieges_per_proof = 60;
constexpr int scripts_per_policy = 24;
constexpr int steps_per_script = 12;

// The first two are the verifier's own searches, which it never runs on what it has proved.

void besiege(Rehearsal& rehearsal, const Result& proof, std::uint64_t seed) {
  const verifier::World& world = rehearsal.world();
  std::vector<verifier::Job> subjects;
  if (proof.subject_kind == SubjectKind::Workload) {
    subjects = {copy_of(*std::ranges::find(world.samples(), proof.subject, &verifier::Sample::subject))};
  } else {
    subjects = verifier::typical_jobs(rehearsal, world.table().find_queue(proof.subject));
  }
  for (const verifier::Job& subject : subjects) {
    verifier::Besieger besieger(rehearsal, subject, Hunt::Jobs::OnePodSet, seed);
    if (const std::optional<verifier::Lasso> lasso = besieger.search(sieges_per_proof)) {
      rehearsal.play(lasso->script);
      fail_with_story(rehearsal, proof);
    }
  }
}

void hunt_down(Rehearsal& rehearsal, std::span<const Result> proofs, std::uint64_t seed) {
  const verifier::World& world = rehearsal.world();
  std::map<HolderId, Hunt::Quarry> by_tree;
  for (const Result& proof : proofs) {
    if (proof.check != Check::Guarantee && proof.check != Check::PreemptionCycle) continue;
    const HolderId owner = holder_named(world.table(), proof.subject);
    Hunt::Quarry& quarry = by_tree[world.table().holders[owner].root];
    quarry.loop |= proof.check == Check::PreemptionCycle;
    if (proof.check == Check::Guarantee) quarry.cheated.push_back(owner);
  }
  for (const auto& [root, quarry] : by_tree) {
    // A hunt feeds on evictions and lost turns, of which a queue that is alone has few.
    const std::size_t plots = world.live_queues(root).size() > 1 ? plots_per_tree : plots_per_tree / 8;
    if (Hunt(rehearsal, world.live_queues(root), Hunt::Jobs::OnePodSet, quarry, seed).run(plots))
      CHECK(std::ranges::any_of(proofs, [&](const Result& proof) { return fails_on(rehearsal, proof); }));
  }
}

void play_at_random(Rehearsal& rehearsal, std::span<const Result> proofs, std::uint64_t seed) {
  std::vector<QueueId> queues;
  for (const QueueId queue : rehearsal.world().table().queues.ids()) {
    if (rehearsal.world().tenancy(queue).is_live) queues.push_back(queue);
  }
  verifier::RandomScript random(rehearsal, seed);
  for (int script = 0; script < scripts_per_policy && !queues.empty(); ++script) {
    rehearsal.reset();
    for (int step = 0; step < steps_per_script && rehearsal.has_settled(); ++step) {
      random.step(queues);
      if (std::ranges::any_of(proofs, [&](const Result& proof) { return fails_on(rehearsal, proof); }))
        return;
    }
  }
}

// KUEUEC_ATTACK_POLICIES and KUEUEC_ATTACK_SEED make this a long run, or one of a single policy.
void attack(GeneratedPolicy (*generate)(std::uint64_t)) {
  const std::uint64_t first = from_environment("KUEUEC_ATTACK_SEED", 0);
  std::map<Check, int> counts;
  for (std::uint64_t seed = first; seed < first + from_environment("KUEUEC_ATTACK_POLICIES", 100); ++seed) {
    const GeneratedPolicy generated = generate(seed);
    INFO(describe(generated, seed));
    const verifier::Options options{.checks = {Check::OverCommit, Check::PreemptionCycle, Check::Guarantee,
                                               Check::Reclaim, Check::Starvation},
                                    .only_samples = generated.only_samples,
                                    .refutes = false};
    const Verified verified(generated.source, generated.configuration, options);
    std::vector<Result> proofs = verified.report().results;
    std::erase_if(proofs, [](const Result& result) { return result.verdict != Verdict::Proved; });

    const verifier::World world(verified.policy(), options);
    Rehearsal rehearsal(world);
    for (const Result& proof : proofs) {
      ++counts[proof.check];
      if (proof.check == Check::Starvation) besiege(rehearsal, proof, ~seed);
    }
    hunt_down(rehearsal, proofs, ~seed);
    play_at_random(rehearsal, proofs, ~seed);
  }
  for (const auto& [check, count] : counts)
    std::cout << fmt::format("{}: {} proofs attacked\n", spell(check), count);
  // An attack on nothing would pass.
  CHECK(counts.size() == 5);
}

TEST_CASE("no proof about a generated policy is refuted by random scripts") { attack(generate_policy); }

TEST_CASE("no proof about generated rules is refuted by random scripts") { attack(generate_ruled_policy); }

TEST_CASE("the report on a generated policy replays, and does not depend on the number of threads") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const GeneratedPolicy generated = generate_policy(seed);
    INFO(describe(generated, seed));
    const auto stories_with = [&](unsigned threads) {
      const Verified verified(generated.source, generated.configuration,
                              {.only_samples = generated.only_samples, .threads = threads});
      std::vector<std::string> lines;
      for (const Result& result : verified.report().results) {
        lines.push_back(result.message);
        lines.append_range(result.story);
      }
      return lines;
    };
    CHECK(stories_with(1) == stories_with(4));
  }
}

}  // namespace
}  // namespace kueuec::testing
