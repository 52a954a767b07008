// guarantee: a workload fits the unused nominal quota of its queue, or of a cohort above it, is the only one
// waiting there, and is left waiting.

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/checks/checks.h"
#include "verifier/checks/inquiry.h"
#include "verifier/stage/cheated.h"
#include "verifier/stage/story.h"

namespace kueuec::verifier {
namespace {

/// The heads of other queues that wait too, and so reserve.
std::vector<Label> standing_heads(const Rehearsal& rehearsal, QueueId queue) {
  const Table& table = rehearsal.world().table();
  std::vector<Label> labels;
  for (const JobId job : rehearsal.script().jobs.ids()) {
    const QueueId other = rehearsal.script().jobs[job].queue;
    if (other == queue || !rehearsal.is_waiting(job) || !table.queues[other].is_strict()) continue;
    labels.push_back({table.queues[other].strategy.span,
                      fmt::format("the waiting head of `{}` reserves its quota again in every cycle",
                                  table.name_of(other))});
  }
  return labels;
}

/// Why a queue is kept from its quota: as the end of a headline, and as the end of its story.
struct Diagnosis {
  std::string_view headline;
  std::string reason;
};

Diagnosis diagnose(const Explanation& explanation, std::span<const std::string> homes, bool reclaims) {
  if (explanation.cause == Explanation::Cause::SetAside) {
    return {"can be set aside while its quota is free",
            "it lost one turn to another queue, went on with the later flavors only, and was set aside when "
            "they failed"};
  }
  if (explanation.cause == Explanation::Cause::TakenToFit)
    return {"can fail to preempt for its quota", "it stays out: " + explanation.summary};
  const auto is_short_of_pods = [](const FlavorAttempt& attempt) {
    return std::ranges::contains(attempt.shortages, pods_resource, &Shortage::resource);
  };
  if (explanation.cause != Explanation::Cause::NoFlavor) {
    if (std::ranges::any_of(explanation.attempts, is_short_of_pods)) {
      return {"lends `pods` that it cannot take back",
              "Kueue leaves `pods` out when it picks victims, picks too few, and so evicts nobody"};
    }
    return {"can be kept from its quota by another queue's waiting job",
            "it stays out: " + explanation.summary};
  }
  const auto is_held = [](const FlavorAttempt& attempt) {
    return std::ranges::contains(attempt.shortages, Shortage::Kind::Held, &Shortage::kind);
  };
  if (std::ranges::any_of(explanation.attempts, is_held))
    return {"can have its quota held for another queue's waiting job", explanation.details()};
  const auto has_victims_for_each_cell = [](const FlavorAttempt& attempt) {
    return !attempt.shortages.empty() && std::ranges::all_of(attempt.shortages, [](const Shortage& shortage) {
      return shortage.kind == Shortage::Kind::Preemptable;
    });
  };
  const auto chosen = std::ranges::find_if(explanation.attempts, has_victims_for_each_cell);
  if (chosen != explanation.attempts.end() && !std::ranges::contains(homes, ticked(chosen->flavor))) {
    return {"can try to reclaim on the wrong flavor",
            fmt::format("the flavor scan settles on `{}`, where it would also have to borrow, and then it "
                        "may not reclaim",
                        chosen->flavor)};
  }
  const bool has_one_cause =
      explanation.attempts.size() == 1 && explanation.attempts.front().shortages.size() == 1;
  return {
      reclaims ? "lends quota to workloads that it may not preempt" : "lends quota that it cannot take back",
      has_one_cause ? describe(explanation.attempts.front().shortages.front()) : explanation.details()};
}

void show(Rehearsal& rehearsal, HolderId owner, std::string_view place, Result& result) {
  const Table& table = rehearsal.world().table();
  const bool has_settled = rehearsal.has_settled();
  rehearsal.shrink(
      [&] { return (rehearsal.has_settled() || !has_settled) && find_cheated(rehearsal, owner); });
  const JobId job = *find_cheated(rehearsal, owner);
  const QueueId queue = rehearsal.script().jobs[job].queue;
  std::vector<std::string> homes;
  for (const Cell cell :
       find_home(rehearsal.cluster().engine(), queue, owner, demands_on(table, queue, rehearsal.spec(job)))) {
    if (std::string name = ticked(table.flavors[cell.flavor].name); !std::ranges::contains(homes, name))
      homes.push_back(std::move(name));
  }
  const std::string quota =
      result.subject_kind == SubjectKind::Queue ? "its own quota" : "the quota of " + std::string(place);

  Diagnosis diagnosis{"can lose its quota to endless preemptions"};
  if (rehearsal.has_settled()) {
    const Explanation explanation = rehearsal.explain(job);
    diagnosis =
        diagnose(explanation, homes, table.decision(queue, PreemptionScope::Borrowers).allows_anything());
    const std::size_t line = lines_of_jobs(rehearsal).at(job);
    const bool is_last = line + 1 == line_of_step(rehearsal, rehearsal.moments().size());
    const std::string where = explanation.attempts.size() > 1 ? " on " + join_words(homes) : "";
    show_violation(
        rehearsal,
        fmt::format("{} fits {}{}, yet {}.", is_last ? "That" : fmt::format("The job from line {}", line),
                    quota, where, diagnosis.reason),
        result);
    result.causes = lines_behind(explanation);
    result.causes.append_range(standing_heads(rehearsal, queue));
  } else {
    show_violation(
        rehearsal,
        fmt::format("{} The job from line {} fits {}, and never stays admitted.",
                    describe_loop(rehearsal, result.causes), lines_of_jobs(rehearsal).at(job), quota),
        result);
  }
  result.message = fmt::format("{} {}", place, diagnosis.headline);
  result.cause = fmt::format("{} {}", table.holders[table.holders[owner].root].name, diagnosis.headline);
}

void check(Trees& trees, Rehearsal& rehearsal, HolderId owner, std::vector<Result>& results) {
  const World& world = rehearsal.world();
  const Table::Holder& holder = world.table().holders[owner];
  // Nobody is outside a root cohort, to keep it from its quota.
  if (!world.asks_about(holder.name) || (!is_set(holder.queue) && !is_set(holder.parent))) return;
  const Finding finding = inquire_into_guarantee(trees, rehearsal, owner);
  if (!finding.has_subject) return;

  Result& result = results.emplace_back(Check::Guarantee, kind_of(holder), holder.name, holder.span,
                                        Verdict::Proved, Level::Warning);
  const std::string place = fmt::format("{} `{}`", spell(result.subject_kind), holder.name);
  const std::string claim = result.message = place + " always gets its nominal quota";
  if (!world.doubt_about(holder.root).empty()) {
    leave_in_doubt(result, claim, world.doubt_about(holder.root));
  } else if (finding.is_violated) {
    show(rehearsal, owner, place, result);
  } else if (!finding.obstacle.empty()) {
    leave_in_doubt(result, claim, finding.obstacle);
  } else if (finding.delay > Duration()) {
    result.delay = finding.delay;
    result.message +=
        finding.delay == unbounded_delay
            ? ", though rules that look at the time can delay it"
            : fmt::format(", within {} of the last arrival or completion in its tree", finding.delay.str());
  }
}

}  // namespace

void check_guarantee(Crew& crew, Report& report) {
  const Table& table = crew.world().table();
  // Queues first, since a finding is told by the first result that has its cause.
  std::vector<HolderId> owners;
  for (const Table::Queue& queue : table.queues) owners.push_back(queue.holder);
  for (const HolderId holder : table.holders.ids()) {
    if (!is_set(table.holders[holder].queue)) owners.push_back(holder);
  }
  const auto task = [&](std::size_t index, Rehearsal& rehearsal, std::vector<Result>& results) {
    check(crew.trees(), rehearsal, owners[index], results);
  };
  crew.share(Check::Guarantee, owners.size(), task, report);
}

}  // namespace kueuec::verifier
