#include "verifier/fixes/trials.h"

#include "compiler/driver/lower.h"

namespace kueuec::fixes {
namespace {

using verifier::Result;
using verifier::Verdict;

// In proportion to what each was measured to take.
constexpr Effort effort_per_run = 100;
constexpr Effort effort_per_object = 10;
constexpr Effort effort_per_cell = 2;
constexpr Effort effort_per_subject = 300;
constexpr Effort effort_per_question = 2'000;

Effort effort_to_set_up(const Policy& policy) {
  Effort effort = effort_per_run;
  for_each_kind([&](std::string_view, auto list) { effort += effort_per_object * std::ssize(policy.*list); });
  for (const Queue& queue : policy.queues) {
    for (const ResourceGroup& group : queue.groups)
      effort += effort_per_cell * std::ssize(group.resources) * std::ssize(group.flavors);
  }
  return effort;
}

/// What a check takes for each of its subjects, besides its questions to Z3.
Effort effort_for_each(Check check) {
  return check == Check::NeverAdmitted ? effort_per_subject / 10 : effort_per_subject;
}

std::set<std::string_view> resources_within_reach(const Table& table, QueueId queue) {
  std::set<std::string_view> resources;
  for (const SlotId id : table.holder_of(queue).slots) {
    if (table.slots[id].ceiling.is_positive())
      resources.insert(table.resources[table.slots[id].cell.resource]);
  }
  return resources;
}

/// From the cheapest. An `unused` setting is nothing to lose.
constexpr std::array surveyed = {Check::NeverAdmitted, Check::Unschedulable, Check::PreemptionCycle,
                                 Check::OverCommit,    Check::Assert,        Check::Guarantee,
                                 Check::Reclaim,       Check::Starvation};

}  // namespace

Trials::Trials(const verifier::World& world, const verifier::Report& report) : world_(world) {
  const std::vector<Check>& asked = world.options().checks;
  for (const Check check : surveyed) {
    if (asked.empty() || std::ranges::contains(asked, check)) proved_before_[check];
  }
  for (const Result& result : report.results) {
    // Of a check that ran only for its assertions, the report has only some results.
    if (result.verdict == Verdict::Proved && proved_before_.contains(result.check))
      proved_before_[result.check].insert(key_of(result));
  }
}

Trials::Key Trials::key_of(const Result& result) {
  return {result.subject, result.subject_kind, result.check == Check::Assert ? result.span : Span()};
}

void Trials::begin(const Scene& scene, Effort allowance) {
  limit_ = spent_ + allowance;
  spent_ += effort_to_set_up(world_.given());
  trees_ = scene.trees();
}

bool Trials::can_take_on(std::size_t subjects) const {
  constexpr Effort passes = 4;
  return passes * effort_per_subject * static_cast<Effort>(subjects) <= left();
}

/// Nodes, flavors and priorities are shared among trees, and an assertion may name any of them.
const Policy& Trials::policy_for(Check check, std::span<const Change> changes) const {
  const bool stays_in_trees =
      check != Check::OverCommit && check != Check::Assert &&
      std::ranges::all_of(changes, [](const Change& change) { return change.target.holds_quota(); });
  return stays_in_trees ? trees_ : world_.given();
}

Trials::Verdicts Trials::run(const Policy& policy, std::span<const Change> changes, Check check,
                             std::string subject) {
  spent_ += effort_to_set_up(policy) + effort_per_cell * std::ssize(changes);
  std::optional<Policy> changed = with_changes(policy, changes);
  if (!changed) return {};
  // Other claims change no verdict, and would have their checks run too.
  std::erase_if(changed->claims,
                [&](const Claim& claim) { return check != Check::Assert || claim.check != check; });
  verifier::Options options = world_.options();
  options.checks = {check};
  options.subject = std::move(subject);
  options.refutes = options.traces = options.heeds_claims = false;
  options.threads = 1;
  options.on_progress = nullptr;
  const std::size_t questions = options.oracle->question_count();
  const verifier::Report report = verify(*changed, options);
  spent_ += effort_per_question * static_cast<Effort>(options.oracle->question_count() - questions) +
            effort_for_each(check) * std::ssize(report.results);

  Verdicts verdicts;
  for (const Result& result : report.results) verdicts[key_of(result)] = result.verdict == Verdict::Proved;
  return verdicts;
}

bool Trials::prove(std::span<const Change> changes, Subjects subjects) {
  // Most changes fail, and one subject is enough to show that.
  return !mended_by(changes, subjects.first(1)).empty() &&
         mended_by(changes, subjects.subspan(1)).size() == subjects.size() - 1;
}

std::vector<const Result*> Trials::mended_by(std::span<const Change> changes, Subjects subjects) {
  if (subjects.empty()) return {};
  return mended_in(policy_for(subjects.front()->check, changes), changes, subjects);
}

std::vector<const Result*> Trials::confirm(std::span<const Change> changes, Subjects subjects) {
  // What is assumed of a namespace depends on all the queues that it leads to.
  if (policy_for(subjects.front()->check, changes).queues.size() < world_.given().queues.size())
    return mended_in(world_.given(), changes, subjects);
  return {subjects.begin(), subjects.end()};
}

std::vector<const Result*> Trials::mended_in(const Policy& policy, std::span<const Change> changes,
                                             Subjects subjects) {
  const Check check = subjects.front()->check;
  const bool is_cheaper_at_once = subjects.size() > 1 && effort_to_set_up(policy) * std::ssize(subjects) >
                                                             effort_per_subject * std::ssize(policy.queues);
  Verdicts verdicts;
  if (is_cheaper_at_once) verdicts = run(policy, changes, check);
  std::vector<const Result*> mended;
  for (const Result* result : subjects) {
    if (!is_cheaper_at_once && !verdicts.contains(key_of(*result)))
      verdicts = run(policy, changes, check, result->subject);
    if (verdicts[key_of(*result)]) mended.push_back(result);
  }
  return mended;
}

/// What is cheap is looked at whatever is left, since a fix that is half judged can do harm.
bool Trials::can_run(const Policy& policy, Check check) const {
  constexpr std::size_t few = 50;
  const bool is_cheap =
      check == Check::NeverAdmitted || check == Check::PreemptionCycle || check == Check::OverCommit;
  return is_cheap || policy.queues.size() <= few ||
         effort_for_each(check) * std::ssize(policy.queues) <= left();
}

/// Null if it is too much work to find out.
const Trials::Keys* Trials::proved_before(Check check) {
  if (!proved_before_.contains(check)) {
    if (!can_run(world_.given(), check)) return nullptr;
    Keys& keys = proved_before_[check];
    for (const auto& [key, is_proved] : run(world_.given(), {}, check)) {
      if (is_proved) keys.insert(key);
    }
  }
  return &proved_before_[check];
}

/// A queue that only borrowed its GPUs still admits something once it cannot, and no check would object.
void Trials::add_resources_cut_off(std::span<const Change> changes, SideEffects& effects) {
  const Policy& policy = policy_for(Check::NeverAdmitted, changes);
  spent_ += effort_to_set_up(policy);
  const Table after = lower(with_changes(policy, changes).value());
  for (const QueueId queue : after.queues.ids()) {
    const QueueId before = world_.table().find_queue(after.name_of(queue));
    if (!world_.tenancy(before).is_live) continue;
    const std::set<std::string_view> kept = resources_within_reach(after, queue);
    for (const std::string_view resource : resources_within_reach(world_.table(), before)) {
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
    const Keys* before = proved_before(check);
    if (before != nullptr && before->empty()) continue;
    const Policy& policy = policy_for(check, changes);
    if (!before || !can_run(policy, check)) {
      effects.unchecked.push_back(check);
      continue;
    }
    for (const auto& [key, is_proved] : run(policy, changes, check)) {
      if (is_proved || !before->contains(key)) continue;
      effects.add_loss(std::string(spell(check)) + " is no longer proved for", key.subject);
      effects.shuts_out |= check == Check::NeverAdmitted;
    }
  }
  return effects;
}

}  // namespace kueuec::fixes
