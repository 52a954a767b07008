// preemption-cycle: preemptions go on for ever, with no submission and no completion.
//
// A proof is a ranking. A loop is found by a seeded search on the engine, which recognises a state that
// recurs.

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/search/fuzzer.h"
#include "verifier/simulation/robustness.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

/// The loops that a simulation met in this tree, from the state that it was in.
std::vector<Script> observed_loops(const VerificationContext& context, QuotaNodeId root) {
  std::vector<Script> scripts;
  for (const ObservedLoop& loop : context.options().observed_loops) {
    Script script{.steps = {{}, {}}};
    for (const ObservedJob& observed : loop) {
      const Sample& sample = context.samples()[observed.sample];
      if (!sample.is_let_in || context.table().quota_node_of(sample.queue).root != root) continue;
      Job job = copy_of(sample);
      if (observed.admission) job.admission = &*observed.admission;
      script.steps[observed.admission ? 0 : 1].submit.push_back(script.jobs.add(std::move(job)));
    }
    if (!script.jobs.empty() && script.jobs.size() <= max_jobs) scripts.push_back(std::move(script));
  }
  return scripts;
}

/// Leaves a script that never settles in the simulator.
bool search_for_loop(Simulator& simulator, QuotaNodeId root, const UnsettledQueues& unsettled,
                     Fuzzer::Jobs jobs) {
  const VerificationContext& context = simulator.context();
  const std::vector<QueueId>& tree = context.live_queues(root);
  // The samples have been searched by then.
  if (jobs == Fuzzer::Jobs::Any &&
      std::ranges::all_of(tree, [&](QueueId queue) { return context.traffic(queue).is_narrowed; }))
    return false;

  Fuzzer::Goal goal{.loop = true};
  std::vector<QueueId> queues(std::from_range, unsettled.preempting);
  if (jobs == Fuzzer::Jobs::Samples) {
    std::erase_if(queues, [&](QueueId queue) { return context.traffic(queue).samples.empty(); });
    goal.leads = observed_loops(context, root);
  }
  // One search takes in all of a small tree.
  constexpr std::size_t max_searches = 16;
  queues.resize(std::min({queues.size(), tree.size() <= small_tree ? 1 : tree.size() / 4, max_searches}));
  return std::ranges::any_of(queues, [&](QueueId queue) {
    return fuzz_around(simulator, queue, jobs, std::exchange(goal, {.loop = true}));
  });
}

void show_loop(Simulator& simulator, std::string_view place, Result& result) {
  const Counterexample counterexample = minimize(simulator, [&] { return !simulator.has_settled(); });
  show_violation(simulator, describe_loop(simulator, result.causes), result);
  result.evidence = counterexample;
  result.message = fmt::format("preemptions in {} can go on for ever", place);
}

void check_tree(Trees& trees, Simulator& simulator, QuotaNodeId root, std::vector<Result>& results) {
  const VerificationContext& context = simulator.context();
  const Table::QuotaNode& quota_node = context.table().quota_nodes[root];
  if (context.live_queues(root).empty() || !context.asks_about(quota_node.name)) return;

  Result& result = results.emplace_back(Check::PreemptionCycle, kind_of(quota_node), quota_node.name,
                                        quota_node.span, Level::Warning);
  const std::string place = fmt::format("{} `{}`", spell(result.subject_kind), result.subject);
  const std::string claim = fmt::format("preemptions in {} come to an end", place);
  if (!context.doubt_about(root).empty()) {
    leave_in_doubt(result, claim, context.doubt_about(root));
    return;
  }
  const UnsettledQueues& unsettled = trees.unsettled(simulator, root, SlowVictims::DoNotOverlap);
  if (unsettled.preempting.empty()) {
    prove_as_long_as(result, claim, unsettled.proof(unsettled.method));
    return;
  }

  const Result blank = result;
  leave_in_doubt(result, claim, unsettled.doubt, describe_fuzzing(context) + " showed no loop");
  for (const Fuzzer::Jobs jobs : {Fuzzer::Jobs::Samples, Fuzzer::Jobs::Any}) {
    if (!context.options().refutes || !search_for_loop(simulator, root, unsettled, jobs)) continue;
    Result found = blank;
    if (jobs == Fuzzer::Jobs::Samples) found.level = Level::Error;
    show_loop(simulator, place, found);
    const bool is_unlikely = found.counterexample()->is_unlikely();
    if (!is_unlikely || result.verdict() == Verdict::Unknown) result = std::move(found);
    if (!is_unlikely) return;
  }
}

}  // namespace

void check_preemption_cycle(WorkerPool& worker_pool, Report& report) {
  const auto task = [&](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    check_tree(worker_pool.trees(), simulator, static_cast<QuotaNodeId>(index), results);
  };
  worker_pool.share(Check::PreemptionCycle, worker_pool.context().table().quota_nodes.size(), task, report);
}

}  // namespace kueuec::verifier
