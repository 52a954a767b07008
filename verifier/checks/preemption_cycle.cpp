// preemption-cycle: preemptions go on for ever, with no submission and no completion.
//
// A proof is a ranking. A loop is found by a seeded search on the engine, which recognises a state that
// recurs.

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/search/fuzzer.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

/// Leaves a script that never settles in the simulator.
bool search_for_loop(Simulator& simulator, QuotaNodeId root, const LoopSuspects& suspects,
                     Fuzzer::Jobs jobs) {
  const VerificationContext& context = simulator.context();
  const std::vector<QueueId>& tree = context.live_queues(root);
  // The samples have been searched by then.
  if (jobs == Fuzzer::Jobs::Any &&
      std::ranges::all_of(tree, [&](QueueId queue) { return context.traffic(queue).is_narrowed; }))
    return false;
  std::vector<QueueId> queues(std::from_range, suspects.preempting);
  if (jobs == Fuzzer::Jobs::Samples)
    std::erase_if(queues, [&](QueueId queue) { return context.traffic(queue).samples.empty(); });
  // One fuzzing run takes in all of a small tree.
  queues.resize(std::min<std::size_t>(queues.size(), tree.size() <= small_tree ? 1 : tree.size() / 4));
  return std::ranges::any_of(
      queues, [&](QueueId queue) { return fuzz_around(simulator, queue, jobs, {.loop = true}); });
}

void show(Simulator& simulator, std::string_view place, Result& result) {
  simulator.shrink([&] { return !simulator.has_settled(); });
  show_violation(simulator, describe_loop(simulator, result.causes), result);
  result.message = fmt::format("preemptions in {} can go on for ever", place);
}

void check(Trees& trees, Simulator& simulator, QuotaNodeId root, std::vector<Result>& results) {
  const VerificationContext& context = simulator.context();
  const Table::QuotaNode& quota_node = context.table().quota_nodes[root];
  if (context.live_queues(root).empty() || !context.asks_about(quota_node.name)) return;
  Result& result = results.emplace_back(Check::PreemptionCycle, kind_of(quota_node), quota_node.name,
                                        quota_node.span, Verdict::Proved, Level::Warning);
  const std::string place = fmt::format("{} `{}`", spell(result.subject_kind), result.subject);
  const std::string claim = result.message = fmt::format("preemptions in {} come to an end", place);
  if (!context.doubt_about(root).empty()) {
    leave_in_doubt(result, claim, context.doubt_about(root));
    return;
  }
  const LoopSuspects& suspects = trees.suspects(simulator, root);
  if (suspects.preempting.empty()) return;
  if (context.options().refutes && search_for_loop(simulator, root, suspects, Fuzzer::Jobs::Samples)) {
    result.level = Level::Error;
    show(simulator, place, result);
  } else if (context.options().refutes && search_for_loop(simulator, root, suspects, Fuzzer::Jobs::Any)) {
    show(simulator, place, result);
  } else {
    leave_in_doubt(result, claim, suspects.doubt + ", though a search found no loop");
  }
}

}  // namespace

void check_preemption_cycle(WorkerPool& worker_pool, Report& report) {
  const auto task = [&](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    check(worker_pool.trees(), simulator, static_cast<QuotaNodeId>(index), results);
  };
  worker_pool.share(Check::PreemptionCycle, worker_pool.context().table().quota_nodes.size(), task, report);
}

}  // namespace kueuec::verifier
