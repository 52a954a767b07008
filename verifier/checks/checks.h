#pragma once

#include "compiler/base/text.h"
#include "verifier/checks/worker_pool.h"

namespace kueuec::verifier {

// Each adds a result for every subject of its check, at the check's own level.
void check_never_admitted(WorkerPool& worker_pool, Report& report);
void check_unschedulable(WorkerPool& worker_pool, Report& report);
void check_over_commit(WorkerPool& worker_pool, Report& report);
void check_preemption_cycle(WorkerPool& worker_pool, Report& report);
void check_guarantee(WorkerPool& worker_pool, Report& report);
void check_reclaim(WorkerPool& worker_pool, Report& report);
void check_starvation(WorkerPool& worker_pool, Report& report);
void check_priority_inversion(WorkerPool& worker_pool, Report& report);
void check_keeps_quota(WorkerPool& worker_pool, Report& report);
void check_dispatch(WorkerPool& worker_pool, Report& report);
void check_assertions(WorkerPool& worker_pool, Report& report);
/// Adds only what it finds fault with.
void check_unused(WorkerPool& worker_pool, Report& report);

inline SubjectKind kind_of(const Table::QuotaNode& quota_node) {
  return is_set(quota_node.queue) ? SubjectKind::Queue : SubjectKind::Cohort;
}

inline void prove(Result& result, std::string claim, Proof proof) {
  result.message = std::move(claim);
  result.evidence = std::move(proof);
}

/// The same, with its assumptions in the message.
inline void prove_as_long_as(Result& result, const std::string& claim, Proof proof) {
  const std::vector<std::string> assumptions(proof.assumptions.begin(), proof.assumptions.end());
  prove(result, assumptions.empty() ? claim : claim + ", as long as " + join_words(assumptions),
        std::move(proof));
}

/// Says why a result is unknown. That alone does not fail a run.
inline void leave_in_doubt(Result& result, std::string_view question, std::string_view reason,
                           std::string covered = "") {
  std::string aspect = std::move(result.aspect);
  result = {result.check, result.subject_kind, result.subject, result.span, Level::Note};
  result.aspect = std::move(aspect);
  result.message.append("cannot tell whether ").append(question).append(": ").append(reason);
  result.cause = reason;
  result.covered = std::move(covered);
}

}  // namespace kueuec::verifier
