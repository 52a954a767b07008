#include "verifier/verifier.h"

#include "verifier/checks.h"

namespace kueuec::verifier {
namespace {

struct Procedure {
  Check check;
  void (*run)(Crew&, Report&);
};

constexpr auto procedures = std::to_array<Procedure>({
    {Check::NeverAdmitted, check_never_admitted},

    {Check::OverCommit, check_over_commit},
    {Check::PreemptionCycle, check_preemption_cycle},
    {Check::Guarantee, check_guarantee},
    {Check::Reclaim, check_reclaim},
    {Check::Starvation, check_starvation},
});

}  // namespace

bool Report::has_error(Verdict verdict) const {
  return std::ranges::any_of(results, [&](const Result& result) {
    return result.verdict == verdict && result.level == Level::Error;
  });
}

Report verify(const Policy& policy, const Options& options) {
  const World world(policy, options);
  Crew crew(world);
  Report report{.assumptions = world.assumptions()};
  for (const Procedure& procedure : procedures) {
    if (options.checks.empty() || std::ranges::contains(options.checks, procedure.check))
      procedure.run(crew, report);
  }
  for (Result& result : report.results) {
    std::ranges::stable_sort(result.causes, {}, &Label::span);
    // What a queue does not cover is advice beside the check, and not the check itself.
    const bool is_advice =
        result.check == Check::NeverAdmitted && result.subject_kind == SubjectKind::Resource;
    if (!options.checks.empty() && !is_advice) result.level = Level::Error;
  }
  if (policy.queues.empty())
    report.notes.emplace_back("the input has no queue, so there is little to verify");
  return report;
}

}  // namespace kueuec::verifier
