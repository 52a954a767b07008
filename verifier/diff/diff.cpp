#include "verifier/diff/diff.h"

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/baseline.h"
#include "verifier/checks/claims.h"
#include "verifier/diff/objects.h"
#include "verifier/diff/roll_out.h"
#include "verifier/fixes/fix.h"

namespace kueuec::diff {
namespace {

using verifier::Result;
using verifier::Verdict;

void compare_verdicts(const verifier::Report& before, const verifier::Report& after, Diff& diff) {
  std::map<std::string, const Result*> worst;
  for (const Result& result : after.results) {
    const Result*& known = worst[result.identity()];
    if (known == nullptr || result.verdict() < known->verdict()) known = &result;
    if (result.is_finding()) diff.findings.push_back(result);
    if (result.is_in_baseline && result.level > Level::Note) ++diff.old_findings;
  }
  for (const Result& was : before.results) {
    if (!was.is_finding()) continue;
    const Result* is = worst[was.identity()];
    if (is == nullptr) {
      diff.reliefs.push_back({was});
    } else if (is->verdict() > was.verdict() || !is->allowed.empty() ||
               (is->verdict() == was.verdict() && is->level < was.level)) {
      diff.reliefs.push_back({was, *is});
    }
  }
}

/// Points a finding at the quotas that moved, in the policy that is under review.
void locate(Result& result, const Side& after, std::span<const ObjectChange> objects) {
  constexpr std::size_t max_causes = 6;
  for (const ObjectChange& object : objects) {
    if (object.kind != "queue" || !std::ranges::contains(result.queues, object.name)) continue;
    for (const QuotaChange& quota : object.quotas) {
      const auto& [was, is] = quota.entitlement;
      if (quota.resource != result.aspect || !is || (was && was->nominal == is->nominal) ||
          result.causes.size() == max_causes)
        continue;
      result.causes.push_back({quota.span, was ? "was " + show_amount(was->nominal, quota.resource) : "new"});
    }
  }
  std::ranges::sort(result.causes, {}, &Label::span);
  const Policy& policy = after.context.given();
  if (const Queue* queue = find_named(policy.queues, result.subject);
      queue != nullptr && result.subject_kind == SubjectKind::Queue)
    result.span = queue->meta.span;
  if (const Flavor* flavor = find_named(policy.flavors, result.subject);
      flavor != nullptr && result.subject_kind == SubjectKind::Flavor)
    result.span = flavor->meta.span;
}

Transition judge(const Side& from, const Side& to, const Side& reviewed,
                 std::span<const ObjectChange> objects) {
  const RollOutAnalysis change(from, to);
  Transition transition;
  for (const auto& [check, run] :
       {std::pair(Check::OverCommit, &check_overload), std::pair(Check::Guarantee, &check_kept_waiting)}) {
    if (is_to_run(check, to.context)) {
      run(change, transition);
    } else {
      transition.skipped.push_back(check);
    }
  }
  for (Result& result : transition.results) locate(result, reviewed, objects);
  judge_levels(to.context, transition.results);
  return transition;
}

void add_assumptions(const Side& before, Diff& diff) {
  if (std::ranges::contains(diff.objects, "nodes", &ObjectChange::kind))
    diff.assumptions.emplace_back("nodes come before their quota, and go once they are empty");
  std::vector<std::string> stopped;
  for (const QueueId id : before.table().queues.ids()) {
    const Table::Queue& queue = before.table().queues[id];
    if (!queue.is_active() && queue.stop.value != StopPolicy::HoldAndDrain)
      stopped.push_back(ticked(before.table().name_of(id)));
  }
  if (!stopped.empty())
    diff.assumptions.push_back(
        fmt::format("nothing still runs in {}, which the old policy has stopped", join_words(stopped)));
}

/// The rest of a Configuration is not kept, so all that can be told is whether its file differs.
bool may_differ_in_configuration(const Policy& before, const Policy& after, const Sources& sources) {
  const auto text_of = [&](const Policy& policy) -> std::string_view {
    const Span span = policy.configuration().meta.span;
    return span.is_known() ? std::string_view(sources.text(span.file)) : "";
  };
  return text_of(before) != text_of(after);
}

}  // namespace

Verdict Transition::verdict() const {
  Verdict worst = skipped.empty() ? Verdict::Proved : Verdict::Unknown;
  for (const Result& result : results) {
    if (result.is_finding() && (result.verdict() == Verdict::Unknown || result.level > Level::Note))
      worst = std::min(worst, result.verdict());
  }
  return worst;
}

Diff compare(const Policy& before, const Policy& after, const Sources& sources,
             std::span<const InputFile> inputs, verifier::Options options) {
  // A diff is of one cluster, so its results need not say which.
  const std::string cluster = std::exchange(options.cluster, {});
  // The two policies mostly ask Z3 the same.
  smt::SolverCache solver_cache;
  options.solver_cache = &solver_cache;
  const Side old_side(before, options, verify(before, options));
  // Fixes are then sought only for what is new.
  const verifier::Baseline known(old_side.report);
  options.baseline = &known;
  const Side new_side(
      after, options,
      inputs.empty() ? verify(after, options) : verify_and_fix(after, sources, inputs, options));

  Diff diff{.cluster = cluster,
            .objects = compare_objects(old_side, new_side),
            .notes = new_side.report.notes,
            .assumptions = new_side.report.assumptions};
  compare_reach(old_side, new_side, diff.objects);
  compare_verdicts(old_side.report, new_side.report, diff);
  if (may_differ_in_configuration(before, after, sources))
    diff.notes.emplace_back(
        "of the Configuration, only what decides admission is compared, and not its timeouts or "
        "integrations");
  if (!diff.changes_behaviour()) return diff;
  diff.roll_out = judge(old_side, new_side, new_side, diff.objects);
  diff.roll_back = judge(new_side, old_side, new_side, diff.objects);
  add_assumptions(old_side, diff);
  return diff;
}

}  // namespace kueuec::diff
