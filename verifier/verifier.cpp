#include "verifier/verifier.h"

#include "verifier/checks.h"

namespace kueuec::verifier {

bool Report::has_error(Verdict verdict) const {
  return std::ranges::any_of(results, [&](const Result& result) {
    return result.verdict == verdict && result.level == Level::Error;
  });
}

Report verify(const Policy& policy, const Sources& sources, const Options& options) {
  const World world(policy, options);
  Rehearsal rehearsal(world);
  Report report{.assumptions = world.assumptions()};
  const auto is_wanted = [&](Check check) {
    return options.checks.empty() || std::ranges::contains(options.checks, check);
  };
  if (is_wanted(Check::NeverAdmitted)) check_never_admitted(rehearsal, report);
  if (is_wanted(Check::OverCommit)) check_over_commit(rehearsal, report);
  if (is_wanted(Check::PreemptionCycle)) check_preemption_cycle(rehearsal, report);
  if (is_wanted(Check::Guarantee)) check_guarantee(rehearsal, sources, report);
  for (Result& result : report.results) {
    std::ranges::stable_sort(result.causes, {}, &Label::span);
    // What a queue does not cover is advice beside the check, and not the check itself.
    if (!options.checks.empty() && result.subject_kind != SubjectKind::Resource) result.level = Level::Error;
  }
  if (policy.queues.empty())
    report.notes.emplace_back("the input has no queue, so there is little to verify");
  return report;
}

}  // namespace kueuec::verifier
