// preemption-cycle: preemptions go on for ever, with no submission and no completion.
//
// A proof is a ranking. A loop is found by a seeded search on the engine, which recognises a state that
// recurs.

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/search/hunt.h"
#include "verifier/stage/story.h"

namespace kueuec::verifier {
namespace {

/// Leaves a script that never settles in the rehearsal.
bool search_for_loop(Rehearsal& rehearsal, HolderId root, const Unrest& unrest, Hunt::Jobs jobs) {
  const World& world = rehearsal.world();
  const std::vector<QueueId>& tree = world.live_queues(root);
  // The samples have been searched by then.
  if (jobs == Hunt::Jobs::Any &&
      std::ranges::all_of(tree, [&](QueueId queue) { return world.tenancy(queue).is_narrowed; }))
    return false;
  std::vector<QueueId> suspects(std::from_range, unrest.preempting);
  if (jobs == Hunt::Jobs::Samples)
    std::erase_if(suspects, [&](QueueId queue) { return world.tenancy(queue).samples.empty(); });
  // One hunt takes in all of a small tree.
  suspects.resize(std::min<std::size_t>(suspects.size(), tree.size() <= small_tree ? 1 : tree.size() / 4));
  return std::ranges::any_of(
      suspects, [&](QueueId queue) { return hunt_around(rehearsal, queue, jobs, {.loop = true}); });
}

void show(Rehearsal& rehearsal, std::string_view place, Result& result) {
  rehearsal.shrink([&] { return !rehearsal.has_settled(); });
  show_violation(rehearsal, describe_loop(rehearsal, result.causes), result);
  result.message = fmt::format("preemptions in {} can go on for ever", place);
}

void check(Trees& trees, Rehearsal& rehearsal, HolderId root, std::vector<Result>& results) {
  const World& world = rehearsal.world();
  const Table::Holder& holder = world.table().holders[root];
  if (world.live_queues(root).empty() || !world.asks_about(holder.name)) return;
  Result& result = results.emplace_back(Check::PreemptionCycle, kind_of(holder), holder.name, holder.span,
                                        Verdict::Proved, Level::Warning);
  const std::string place = fmt::format("{} `{}`", spell(result.subject_kind), result.subject);
  const std::string claim = result.message = fmt::format("preemptions in {} come to an end", place);
  if (!world.doubt_about(root).empty()) {
    leave_in_doubt(result, claim, world.doubt_about(root));
    return;
  }
  const Unrest& unrest = trees.unrest(rehearsal, root);
  if (unrest.preempting.empty()) return;
  if (world.options().refutes && search_for_loop(rehearsal, root, unrest, Hunt::Jobs::Samples)) {
    result.level = Level::Error;
    show(rehearsal, place, result);
  } else if (world.options().refutes && search_for_loop(rehearsal, root, unrest, Hunt::Jobs::Any)) {
    show(rehearsal, place, result);
  } else {
    leave_in_doubt(result, claim, unrest.doubt + ", though a search found no loop");
  }
}

}  // namespace

void check_preemption_cycle(Crew& crew, Report& report) {
  const auto task = [&](std::size_t index, Rehearsal& rehearsal, std::vector<Result>& results) {
    check(crew.trees(), rehearsal, static_cast<HolderId>(index), results);
  };
  crew.share(Check::PreemptionCycle, crew.world().table().holders.size(), task, report);
}

}  // namespace kueuec::verifier
