// A random attack on whatever the verifier proves about generated policies. One hit is a wrong proof.

#include <iostream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/generator.h"
#include "tests/verifier/verified.h"
#include "verifier/besieger.h"
#include "verifier/cheated.h"
#include "verifier/random_script.h"
#include "verifier/refusal.h"
#include "verifier/story.h"

namespace kueuec::testing {
namespace {

using verifier::JobId;
using verifier::Rehearsal;
using verifier::Verdict;

constexpr std::size_t plots_per_tree = 1500;
constexpr std::size_t sieges_per_proof = 100;
constexpr int scripts_per_policy = 40;
constexpr int steps_per_script = 12;

/// The generator's pools differ only in one label, so where a pod can run is a plain test of that.
unsigned pools_open_to(const Policy& policy, const Labels& flavor, const NodeConstraints& pod) {
  unsigned mask = 0;
  for (std::size_t index = 0; index < policy.nodes.size(); ++index) {
    const Labels& labels = policy.nodes[index].meta.labels;
    if (has_all(labels, flavor) && has_all(labels, pod.selector)) mask |= 1U << index;
  }
  return mask;
}

/// Whether the jobs that can run only on some set of pools, among them one on this flavor, hold more than it
/// has.
bool is_over_committed(const Rehearsal& rehearsal, const std::string& flavor, const std::string& resource) {
  const Policy& policy = rehearsal.world().given();
  const unsigned own_pools = pools_open_to(policy, find_named(policy.flavors, flavor)->node_labels, {});
  for (unsigned pools = 0; pools < 1U << policy.nodes.size(); ++pools) {
    if ((pools & ~own_pools) != 0) continue;
    Amount spare;
    for (std::size_t index = 0; index < policy.nodes.size(); ++index) {
      if ((pools >> index & 1U) != 0)
        spare += policy.nodes[index].allocatable.at(resource).as_request(resource);
    }
    bool is_involved = false;
    for (const JobId job : rehearsal.script().jobs.ids()) {
      const std::optional<Admission> admission = rehearsal.admission(job);
      if (!admission || !admission->pod_sets.front().flavors.contains(resource)) continue;
      const PodSetAssignment& pods = admission->pod_sets.front();
      const Labels& labels = find_named(policy.flavors, pods.flavors.at(resource))->node_labels;
      const verifier::Sample* sample = rehearsal.script().jobs[job].sample;
      const bool is_narrowed = rehearsal.world().tenancy(rehearsal.script().jobs[job].queue).is_narrowed;
      if ((pools_open_to(policy, labels,
                         is_narrowed ? sample->spec.pod_sets.front().nodes : NodeConstraints()) &
           ~pools) != 0)
        continue;
      spare -= pods.usage.at(resource);
      is_involved |= pods.flavors.at(resource) == flavor && pods.usage.at(resource).is_positive();
    }
    if (is_involved && spare < Amount()) return true;
  }
  return false;
}

/// The loop may be in another tree, in which case going round again preempts nobody under this root.
bool loops_under(Rehearsal& rehearsal, std::string_view root) {
  if (rehearsal.has_settled()) return false;
  rehearsal.step({});
  const Table& table = rehearsal.world().table();
  const Outcome& round = rehearsal.moments().back().outcome;
  bool is_here = false;
  for (const JobId job : rehearsal.script().jobs.ids()) {
    is_here |= table.holders[table.holder_of(rehearsal.script().jobs[job].queue).root].name == root &&
               round.preempted.contains(rehearsal.spec(job).key());
  }
  return round.unsettled && is_here;
}

HolderId holder_named(const Table& table, std::string_view name) {
  return static_cast<HolderId>(std::ranges::find(table.holders, name, &Table::Holder::name) -
                               table.holders.begin());
}

bool is_refuted(Rehearsal& rehearsal, const verifier::Result& proof) {
  if (proof.check == Check::PreemptionCycle) return loops_under(rehearsal, proof.subject);
  if (proof.check == Check::OverCommit) {
    return is_over_committed(rehearsal, proof.subject, "example.com/gpu") ||
           is_over_committed(rehearsal, proof.subject, "cpu");
  }
  const Table& table = rehearsal.world().table();
  if (proof.check == Check::Reclaim) {
    const std::size_t colon = proof.subject.find(':');
    return verifier::find_refusal(rehearsal, table.find_queue(proof.subject.substr(0, colon)),
                                  table.find_resource(proof.subject.substr(colon + 1)))
        .has_value();
  }
  return proof.check == Check::Guarantee &&
         verifier::find_cheated(rehearsal, holder_named(table, proof.subject));
}

void fail_with_story(const Rehearsal& rehearsal, const verifier::Result& proof) {
  verifier::Result hit = proof;
  verifier::show_violation(rehearsal, rehearsal.has_settled() ? "That is all." : "This never settles.", hit);
  for (const std::string& line : hit.story) UNSCOPED_INFO(line);
  FAIL_CHECK("wrongly proved: " << proof.message);
}

/// Fails the test if the rehearsal refutes the proof.
bool fails_on(Rehearsal& rehearsal, const verifier::Result& proof) {
  if (!is_refuted(rehearsal, proof)) return false;
  rehearsal.shrink([&] { return is_refuted(rehearsal, proof); });
  fail_with_story(rehearsal, proof);
  return true;
}

/// The verifier's own searches, which it never runs on what it has proved.
void hunt_down(Rehearsal& rehearsal, const std::vector<const verifier::Result*>& proofs, std::uint64_t seed) {
  const verifier::World& world = rehearsal.world();
  std::map<HolderId, verifier::Hunt> hunts;
  for (const verifier::Result* proof : proofs) {
    if (proof->check == Check::Starvation && proof->subject_kind == SubjectKind::Workload) {
      const auto sample = std::ranges::find(world.samples(), proof->subject, &verifier::Sample::subject);
      verifier::Besieger besieger(rehearsal, copy_of(*sample), verifier::Hunt::Jobs::Any, seed);
      if (const std::optional<verifier::Lasso> lasso = besieger.search(sieges_per_proof)) {
        rehearsal.play(lasso->script);
        fail_with_story(rehearsal, *proof);
      }
    }
    if (proof->check != Check::Guarantee && proof->check != Check::PreemptionCycle) continue;
    const HolderId owner = holder_named(world.table(), proof->subject);
    const HolderId root = world.table().holders[owner].root;
    verifier::Hunt& hunt = hunts
                               .try_emplace(root, world, world.live_queues(root), verifier::Hunt::Jobs::Any,
                                            plots_per_tree, seed)
                               .first->second;
    if (proof->check == Check::Guarantee ? hunt.find_cheated(rehearsal, owner) : hunt.find_loop(rehearsal))
      CHECK(fails_on(rehearsal, *proof));
  }
}

void attack(const Verified& verified, const verifier::Options& options, std::uint64_t seed) {
  std::vector<const verifier::Result*> proofs;
  for (const verifier::Result& result : verified.report().results) {
    if (result.verdict == Verdict::Proved && result.check != Check::NeverAdmitted &&
        result.check != Check::Unschedulable)
      proofs.push_back(&result);
  }
  const verifier::World world(verified.policy(), options);
  std::vector<QueueId> queues;
  for (const QueueId queue : world.table().queues.ids()) {
    if (world.tenancy(queue).is_live) queues.push_back(queue);
  }
  Rehearsal rehearsal(world);
  hunt_down(rehearsal, proofs, ~seed);
  verifier::RandomScript random(rehearsal, ~seed);
  for (int script = 0; script < scripts_per_policy && !proofs.empty() && !queues.empty(); ++script) {
    rehearsal.reset();
    for (int step = 0; step < steps_per_script && rehearsal.has_settled(); ++step) {
      if (step == 0 && script % 2 == 0) {
        random.contend(queues, verifier::RandomScript::Jobs::Any);
      } else {
        random.step(queues);
      }
      if (std::ranges::any_of(proofs,
                              [&](const verifier::Result* proof) { return fails_on(rehearsal, *proof); }))
        return;
    }
  }
}

// KUEUEC_ATTACK_POLICIES and KUEUEC_ATTACK_SEED make this a long run, or one of a single policy.
TEST_CASE("no proof about a generated policy is refuted by random scripts") {
  const std::uint64_t first = from_environment("KUEUEC_ATTACK_SEED", 0);
  std::map<std::pair<Check, Verdict>, int> counts;
  for (std::uint64_t seed = first; seed < first + from_environment("KUEUEC_ATTACK_POLICIES", 60); ++seed) {
    const GeneratedPolicy generated = generate_policy(seed);
    INFO("seed " << seed << (generated.only_samples ? ", only samples\n" : "\n") << generated.source
                 << generated.configuration);
    const verifier::Options options{.only_samples = generated.only_samples};
    const Verified verified(generated.source, generated.configuration, options);
    for (const verifier::Result& result : verified.report().results) {
      ++counts[{result.check, result.verdict}];
      if (result.verdict == Verdict::Unknown) std::cout << fmt::format("seed {}: {}\n", seed, result.message);
    }
    attack(verified, options, seed);
  }
  for (const auto& [kind, count] : counts)
    std::cout << fmt::format("{} {}: {}\n", spell(kind.first), spell(kind.second), count);
  // An attack on nothing would pass.
  CHECK(counts[{Check::Guarantee, Verdict::Proved}] > 0);
  CHECK(counts[{Check::OverCommit, Verdict::Proved}] > 0);
  CHECK(counts[{Check::PreemptionCycle, Verdict::Proved}] > 0);
}

}  // namespace
}  // namespace kueuec::testing
