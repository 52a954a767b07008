#include "verifier/fixes/trials.h"

#include <ranges>

#include "compiler/driver/lower.h"
#include "verifier/checks/claims.h"

namespace kueuec::fixes {
namespace {

using verifier::Result;
using verifier::Verdict;

// In proportion to what each was measured to take.
constexpr Effort effort_per_run = 100;
constexpr Effort effort_per_object = 4;
constexpr Effort effort_per_flavor_resource = 2;
constexpr Effort effort_per_subject = 300;
constexpr Effort effort_per_node = 2;
constexpr Effort effort_per_cycle = 3;
constexpr Effort effort_for_any_trial = 400'000;

Effort effort_to_set_up(const Policy& policy) {
  Effort effort = effort_per_run;
  for_each_kind([&](std::string_view, auto list) { effort += effort_per_object * std::ssize(policy.*list); });
  for (const Queue& queue : policy.queues) {
    for (const ResourceGroup& group : queue.groups)
      effort += effort_per_flavor_resource * std::ssize(group.resources) * std::ssize(group.flavors);
  }
  return effort;
}

/// This check tells a fix from a hollow one. It is also the cheapest, and is never given up.
bool is_vital(Check check) { return check == Check::NeverAdmitted; }

/// Unwinds out of a run, which has no other way to stop.
struct TooMuchWork {};

std::set<std::string_view> resources_within_reach(const Table& table, QueueId queue) {
  std::set<std::string_view> resources;
  for (const SlotId id : table.quota_node_of(queue).slots) {
    if (table.slots[id].potential_available.is_positive())
      resources.insert(table.resources[table.slots[id].flavor_resource.resource]);
  }
  return resources;
}

/// From the cheapest. An `unused` setting is nothing to lose.
constexpr std::array surveyed = {Check::NeverAdmitted, Check::Unschedulable, Check::PreemptionCycle,
                                 Check::OverCommit,    Check::Assert,        Check::Guarantee,
                                 Check::Reclaim,       Check::KeepsQuota,    Check::PriorityInversion,
                                 Check::Starvation,    Check::Dispatch};

/// Reclaiming nearly always costs `keeps-quota`, which must not make a fix prefer to stop lending.
bool matters_only_on_demand(Check check) {
  return check == Check::KeepsQuota || check == Check::PriorityInversion;
}

}  // namespace

Trials::Trials(const verifier::VerificationContext& context, const verifier::Report& report, Effort budget)
    : context_(context), left_(budget) {
  const std::vector<Check>& asked = context.options().checks;
  for (const Check check : surveyed) {
    if (asked.empty() || std::ranges::contains(asked, check) || matters_only_on_demand(check))
      proved_before_[check].emplace();
  }
  for (const Result& result : report.results) {
    if (matters_only_on_demand(result.check) && !is_demanded(result, context)) continue;
    // Of a check that ran only for its assertions, the report has only some results.
    if (result.verdict() == Verdict::Proved && proved_before_.contains(result.check))
      proved_before_[result.check]->insert(key_of(result));
  }
}

Trials::Key Trials::key_of(const Result& result) {
  return {result.subject, result.subject_kind, result.check == Check::Assert ? result.span : Span()};
}

void Trials::turn_to(const RepairScope& scope) {
  left_ -= effort_to_set_up(context_.given());
  trees_ = scope.trees();
}

/// Nodes, workers, flavors and priorities are shared among trees, and an assertion may name any of them.
const Policy& Trials::policy_for(Check check, std::span<const Change> changes) const {
  const bool stays_in_trees =
      check != Check::OverCommit && check != Check::Dispatch && check != Check::Assert &&
      std::ranges::all_of(changes, [](const Change& change) { return change.target.holds_quota(); });
  return stays_in_trees ? trees_ : context_.given();
}

std::optional<Trials::Verdicts> Trials::run(const Policy& policy, std::span<const Change> changes,
                                            Check check, const Keys* wanted) {
  left_ -= effort_to_set_up(policy) + effort_per_flavor_resource * std::ssize(changes);
  const std::optional<Policy> changed = with_changes(policy, changes);
  if (!changed) return Verdicts();
  verifier::Options options = context_.options();
  options.checks = {check};
  if (wanted) {
    options.is_of_interest = [&](std::string_view subject) {
      const auto found = wanted->lower_bound({std::string(subject), {}, {FileId{}}});
      return found != wanted->end() && found->subject == subject;
    };
  }
  options.refutes = options.traces = options.heeds_claims = false;
  options.threads = 1;

  const std::size_t nodes = options.solver_cache->nodes_read();
  // One subject can take a question for each queue of its tree.
  options.solver_cache->stop_at(
      nodes + static_cast<std::size_t>(std::max(left_, effort_for_any_trial) / effort_per_node));
  const auto effort_for = [&](std::size_t subjects) {
    return effort_per_node * static_cast<Effort>(options.solver_cache->nodes_read() - nodes) +
           (is_vital(check) ? effort_per_subject / 10 : effort_per_subject) * static_cast<Effort>(subjects);
  };
  // A few subjects are always seen through. Of many, the first ask the questions that all share, and the next
  // show what the rest will take.
  constexpr std::size_t first = 8;
  constexpr std::size_t few = 2 * first;
  Effort for_the_first = 0;
  options.on_progress = [&](const verifier::Progress& progress) {
    const std::size_t in_all = wanted ? std::min(wanted->size(), progress.total) : progress.total;
    const Effort effort = effort_for(in_all * progress.done / progress.total);
    if (progress.done == first) for_the_first = effort;
    if (progress.done < few || in_all <= few || is_vital(check)) return;
    const Effort to_come = (effort - for_the_first) * static_cast<Effort>(progress.total - progress.done) /
                           static_cast<Effort>(progress.done - first);
    if (to_come <= std::max<Effort>(left_ - effort, 0) / 2) return;
    left_ -= effort;
    throw TooMuchWork();
  };
  try {
    const verifier::Report report = verify(*changed, options);
    left_ -=
        effort_for(report.results.size()) + effort_per_cycle * static_cast<Effort>(report.cycles_explored);
    Verdicts verdicts;
    for (const Result& result : report.results)
      verdicts[key_of(result)] = result.verdict() == Verdict::Proved;
    return verdicts;
  } catch (const TooMuchWork&) {
    return std::nullopt;
  }
}

bool Trials::prove(std::span<const Change> changes, Subjects subjects) {
  const auto are_mended = [&](Subjects some) {
    return mended_by(changes, some).value_or(Mended()).size() == some.size();
  };
  // Most changes fail, and one subject is enough to show that.
  return are_mended(subjects.first(1)) && are_mended(subjects.subspan(1));
}

std::optional<Mended> Trials::mended_by(std::span<const Change> changes, Subjects subjects) {
  if (subjects.empty()) return Mended();
  return mended_in(policy_for(subjects.front()->check, changes), changes, subjects);
}

Mended Trials::confirm(std::span<const Change> changes, Subjects subjects) {
  if (policy_for(subjects.front()->check, changes).queues.size() == context_.given().queues.size())
    return {subjects.begin(), subjects.end()};
  // What is assumed of a namespace depends on all the queues that it leads to.
  std::optional<Mended> mended = mended_in(context_.given(), changes, subjects);
  return mended ? *mended : mended_in(context_.given(), changes, subjects.first(1)).value();
}

std::optional<Mended> Trials::mended_in(const Policy& policy, std::span<const Change> changes,
                                        Subjects subjects) {
  const Keys wanted(std::from_range,
                    subjects | std::views::transform([](const Result* result) { return key_of(*result); }));
  std::optional<Verdicts> verdicts = run(policy, changes, subjects.front()->check, &wanted);
  if (!verdicts) return std::nullopt;
  Mended mended;
  for (const Result* result : subjects) {
    if ((*verdicts)[key_of(*result)]) mended.push_back(result);
  }
  return mended;
}

/// Nothing if it is too much work to find out.
const std::optional<Trials::Keys>& Trials::proved_before(Check check) {
  const auto [entry, is_new] = proved_before_.try_emplace(check);
  const std::optional<Verdicts> verdicts = is_new ? run(context_.given(), {}, check, nullptr) : std::nullopt;
  if (!verdicts) return entry->second;
  Keys& keys = entry->second.emplace();
  for (const auto& [key, is_proved] : *verdicts) {
    if (is_proved) keys.insert(key);
  }
  return entry->second;
}

/// A queue that only borrowed its GPUs still admits something once it cannot, and no check would object.
void Trials::add_resources_cut_off(std::span<const Change> changes, SideEffects& effects) {
  const Policy& policy = policy_for(Check::NeverAdmitted, changes);
  left_ -= effort_to_set_up(policy);
  const Table after = lower(with_changes(policy, changes).value());
  for (const QueueId queue : after.queues.ids()) {
    const QueueId before = context_.table().find_queue(after.name_of(queue));
    if (!context_.traffic(before).is_live) continue;
    const std::set<std::string_view> kept = resources_within_reach(after, queue);
    for (const std::string_view resource : resources_within_reach(context_.table(), before)) {
      if (!kept.contains(resource))
        effects.add_loss(std::string(resource) + " is out of the reach of", after.name_of(queue));
    }
  }
}

SideEffects Trials::side_effects_of(std::span<const Change> changes, std::size_t max_losses) {
  SideEffects effects;
  add_resources_cut_off(changes, effects);
  for (const Check check : surveyed) {
    if (effects.shuts_out || effects.loss_count > max_losses) break;
    if (check == Check::Dispatch && context_.options().workers.empty()) continue;
    const std::optional<Keys>& before = proved_before(check);
    if (before && before->empty()) continue;
    const std::optional<Verdicts> after =
        before ? run(policy_for(check, changes), changes, check, &*before) : std::nullopt;
    if (!after) {
      effects.unchecked.push_back(check);
      continue;
    }
    for (const auto& [key, is_proved] : *after) {
      if (is_proved || !before->contains(key)) continue;
      effects.add_loss(std::string(spell(check)) + " is no longer proved for", key.subject);
      effects.shuts_out |= is_vital(check);
    }
  }
  return effects;
}

}  // namespace kueuec::fixes
