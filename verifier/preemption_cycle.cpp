// preemption-cycle: preemptions go on for ever, with no submission and no completion.
//
// A proof is a ranking. A loop is found by a seeded search on the engine, which recognises a state that
// recurs.

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/checks.h"
#include "verifier/random_script.h"
#include "verifier/story.h"
#include "verifier/termination.h"

namespace kueuec::verifier {
namespace {

constexpr int scripts_of_samples = 20'000;
constexpr int scripts_of_anything = 6'000;

/// Leaves a script that never settles in the rehearsal.
bool search_for_loop(Rehearsal& rehearsal, HolderId root, RandomScript::Jobs jobs, int scripts) {
  const World& world = rehearsal.world();
  const std::vector<QueueId> preemptors = preemptors_in(world, root);
  const std::vector<QueueId>& tree = world.live_queues(root);
  RandomScript random(rehearsal, 1);
  for (int script = 0; script < scripts; ++script) {
    // Loops are among a few queues, however wide the tree.
    constexpr std::size_t few = 5;
    std::vector<QueueId> queues = {preemptors[random.below(preemptors.size())]};
    while (queues.size() < few && tree.size() > few) queues.push_back(tree[random.below(tree.size())]);
    rehearsal.reset();
    random.contend(tree.size() > few ? queues : tree, jobs);
    if (!rehearsal.has_settled()) return true;
  }
  return false;
}

void show(Rehearsal& rehearsal, std::string_view place, Result& result) {
  rehearsal.shrink([&] { return !rehearsal.has_settled(); });
  // Going round again leaves out the preemptions that only led up to the loop.
  Outcome round;
  rehearsal.cluster().settle(rehearsal.moments().back().at, round);
  std::map<std::string, JobId> jobs;
  for (const JobId job : rehearsal.script().jobs.ids()) jobs[rehearsal.spec(job).key()] = job;

  const Table& table = rehearsal.world().table();
  const std::map<JobId, std::size_t> lines = lines_of_jobs(rehearsal);
  std::vector<std::string> evictions;
  for (const auto& [key, eviction] : round.preempted) {
    const JobId preemptor = jobs.at(eviction.preemptor);
    const JobId victim = jobs.at(key);
    std::string text = fmt::format("line {} preempts line {}", lines.at(preemptor), lines.at(victim));
    if (!std::ranges::contains(evictions, text)) evictions.push_back(std::move(text));

    const QueueId queue = rehearsal.script().jobs[preemptor].queue;
    PreemptionScope scope =
        eviction.reason == PreemptionReason::InQueue ? PreemptionScope::Own : PreemptionScope::Borrowers;
    if (eviction.reason == PreemptionReason::ReclaimWhileBorrowing)
      scope = PreemptionScope::BorrowersWhileBorrowing;
    const WorkloadSpec& a = rehearsal.spec(preemptor);
    const WorkloadSpec& b = rehearsal.spec(victim);
    const std::size_t rule =
        table.decision(queue, scope)
            .rule_for({a.priority, b.priority, b.queued.unix_seconds - a.queued.unix_seconds})
            .value();
    const Span span = table.queues[queue].right(scope).rules[rule];
    if (!std::ranges::contains(result.causes, span, &Label::span))
      result.causes.push_back({span, fmt::format("this lets `{}` preempt", table.name_of(queue))});
  }
  show_violation(rehearsal,
                 fmt::format("Among these jobs, {}. Each victim starts again, and this repeats for ever.",
                             join_words(evictions)),
                 result);
  result.message = fmt::format("preemptions in {} can go on for ever", place);
}

void check(Rehearsal& rehearsal, HolderId root, Result& result) {
  const World& world = rehearsal.world();
  const std::string place = fmt::format("{} `{}`", spell(result.subject_kind), result.subject);
  const std::string claim = fmt::format("preemptions in {} come to an end", place);
  if (!world.doubt_about(root).empty()) {
    leave_in_doubt(result, claim, world.doubt_about(root));
    return;
  }
  const std::string doubt = doubt_termination(world, root);
  if (doubt.empty()) {
    result.verdict = Verdict::Proved;
    result.message = claim;
    return;
  }

  if (!world.options().refutes) return;
  const std::vector<QueueId>& tree = world.live_queues(root);
  const bool preemptor_has_samples = std::ranges::any_of(
      preemptors_in(world, root), [&](QueueId queue) { return !world.tenancy(queue).samples.empty(); });
  const bool is_narrowed =
      std::ranges::all_of(tree, [&](QueueId queue) { return world.tenancy(queue).is_narrowed; });
  // Where samples are not all there is, searching them only decides the level, which is worth less effort.
  if (preemptor_has_samples &&
      search_for_loop(rehearsal, root, RandomScript::Jobs::Samples,
                      world.options().only_samples ? scripts_of_samples : scripts_of_anything)) {
    result.level = Level::Error;
    show(rehearsal, place, result);
  } else if (!is_narrowed && search_for_loop(rehearsal, root, RandomScript::Jobs::Any, scripts_of_anything)) {
    show(rehearsal, place, result);
  } else {
    leave_in_doubt(result, claim, doubt + ", though a search found no loop");
  }
}

}  // namespace

void check_preemption_cycle(Crew& crew, Report& report) {
  Rehearsal& rehearsal = crew.rehearsal();
  const Table& table = rehearsal.world().table();
  for (const HolderId root : table.holders.ids()) {
    if (rehearsal.world().live_queues(root).empty()) continue;
    const Table::Holder& holder = table.holders[root];
    check(rehearsal, root,
          report.results.emplace_back(Check::PreemptionCycle,
                                      is_set(holder.queue) ? SubjectKind::Queue : SubjectKind::Cohort,
                                      holder.name, holder.span, Verdict::Unknown, Level::Warning));
  }
}

}  // namespace kueuec::verifier
