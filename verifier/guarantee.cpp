// guarantee: a workload fits its queue's unused nominal quota, is the only one waiting there, and is left
// waiting.

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/cheated.h"
#include "verifier/checks.h"
#include "verifier/inquiry.h"
#include "verifier/story.h"

namespace kueuec::verifier {
namespace {

/// Each fix is verified on a changed copy of the whole policy, so only the first few violations get one.
constexpr std::size_t max_fixes = 8;

/// A change to one queue, in the words of YAML and of the language.
struct Remedy {
  void (*apply)(Queue&);
  std::string_view in_yaml;
  std::string_view in_language;
};

constexpr auto remedies = std::to_array<Remedy>({
    {[](Queue& queue) { queue.preemption.push_back({PreemptionScope::Borrowers}); },
     "set `preemption.reclaimWithinCohort: Any`", "add `preempt borrowers`"},
    {[](Queue& queue) {
       for (ResourceGroup& group : queue.groups) {
         for (FlavorQuota& flavor : group.flavors) {
           for (ResourceQuota& quota : flavor.resources) quota.lending_limit = Spanned<Quantity>();
         }
       }
     },
     "set `lendingLimit: 0` for every resource", "add `lend 0` to every quota"},
});

std::string find_fix(const World& world, QueueId queue, const Sources& sources) {
  const Table::Holder& holder = world.table().holder_of(queue);
  if (!is_set(holder.parent)) return "";
  for (const Remedy& remedy : remedies) {
    Policy changed = world.given();
    remedy.apply(changed.queues[std::to_underlying(queue)]);
    const World changed_world(changed, world.options());
    if (!inquire_into_guarantee(changed_world, queue, nullptr).obstacle.empty()) continue;
    const bool is_language = holder.span.is_known() && sources.name(holder.span.file).ends_with(".kq");
    return fmt::format("in queue `{}`, {}", holder.name, is_language ? remedy.in_language : remedy.in_yaml);
  }
  return "";
}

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

void show(Rehearsal& rehearsal, QueueId queue, Result& result) {
  const Table& table = rehearsal.world().table();
  rehearsal.shrink([&] { return find_cheated(rehearsal, queue).has_value(); });
  const JobId job = *find_cheated(rehearsal, queue);
  const Explanation explanation = rehearsal.explain(job);
  std::vector<std::string> homes;
  const std::vector<Cell> home = *find_home(rehearsal, job);
  for (const Cell cell : home) {
    if (std::string name = ticked(table.flavors[cell.flavor].name); !std::ranges::contains(homes, name))
      homes.push_back(std::move(name));
  }

  const Diagnosis diagnosis =
      diagnose(explanation, homes, table.decision(queue, PreemptionScope::Borrowers).allows_anything());
  const std::string where = explanation.attempts.size() > 1 ? " on " + join_words(homes) : "";
  show_violation(rehearsal, fmt::format("That fits its own quota{}, yet {}.", where, diagnosis.reason),
                 result);
  result.message = fmt::format("queue `{}` {}", result.subject, diagnosis.headline);
  result.causes = lines_behind(explanation);
  result.causes.append_range(standing_heads(rehearsal, queue));
  result.cause = fmt::format("{} {}", table.holders[table.holder_of(queue).root].name, diagnosis.headline);
}

}  // namespace

void check_guarantee(Rehearsal& rehearsal, const Sources& sources, Report& report) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  std::size_t fixes = 0;
  for (const QueueId queue : table.queues.ids()) {
    if (!world.tenancy(queue).is_live) continue;
    const Table::Holder& holder = table.holder_of(queue);
    const Finding finding = inquire_into_guarantee(world, queue, &rehearsal);
    if (!finding.has_subject) continue;

    Result& result = report.results.emplace_back(Check::Guarantee, SubjectKind::Queue, holder.name,
                                                 holder.span, Verdict::Proved, Level::Warning);
    const std::string claim = fmt::format("queue `{}` always gets its nominal quota", holder.name);
    result.message = claim;
    if (!world.doubt_about(holder.root).empty()) {
      leave_in_doubt(result, claim, world.doubt_about(holder.root));
    } else if (finding.is_violated) {
      show(rehearsal, queue, result);
      if (fixes++ < max_fixes) result.fix = find_fix(world, queue, sources);
    } else if (!finding.obstacle.empty()) {
      leave_in_doubt(result, claim, finding.obstacle);
    }
  }
}

}  // namespace kueuec::verifier
