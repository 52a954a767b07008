// preemption-cycle: preemptions go on for ever, with no submission and no completion.
//
// A proof is a ranking. A loop is found by a seeded search on the engine, which recognises a state that
// recurs.

#include <fmt/format.h>

#include "verifier/checks.h"
#include "verifier/story.h"

namespace kueuec::verifier {
namespace {

/// Leaves a script that never settles in the rehearsal.
bool search_for_loop(Trees& trees, Rehearsal& rehearsal, const Unrest& unrest, Hunt::Jobs jobs) {
  const World& world = rehearsal.world();
  constexpr std::size_t most_tries = 50;
  std::size_t tries = 0;
  return std::ranges::any_of(unrest.preempting, [&](QueueId queue) {
    return (jobs == Hunt::Jobs::Any || !world.tenancy(queue).samples.empty()) && tries++ < most_tries &&
           trees.hunt(world, queue, jobs).find_loop(rehearsal);
  });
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
  if (world.options().refutes && search_for_loop(trees, rehearsal, unrest, Hunt::Jobs::Samples)) {
    result.level = Level::Error;
    show(rehearsal, place, result);
  } else if (world.options().refutes && search_for_loop(trees, rehearsal, unrest, Hunt::Jobs::Any)) {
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
