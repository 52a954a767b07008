#pragma once

// The admission check that has another cluster run a Workload's job.
//
// A copy of the Workload waits on each of several workers. The first to be admitted is recorded on the
// manager, and only then, and once no other worker that can be reached has anything of it, is the job made
// there. So whichever write is the last before a crash, the job does not run on two workers that can be
// reached.

#include <optional>

#include "runtime/controller/plan/lifecycle.h"

namespace kueuec::controller {

/// Plans for one Workload, which need not exist. Writes to the manager are returned, and those to workers are
/// added to the step.
class Dispatcher {
 public:
  Dispatcher(const ObservedState& observed, const PlanContext& context, Step& step);

  /// Takes off the workers whatever should not be there.
  void recall();
  /// For a Workload that holds quota and is not evicted.
  std::optional<Write> advance();
  /// Has the job show what its copy does.
  std::optional<Write> report_back();

  bool may_still_run();
  /// Whether the Workload must stay, since nothing else would have the workers cleared of it.
  bool needs_workload() const;

 private:
  const Value& workload() const { return or_null(observed_->workload); }
  std::vector<std::string> nominees() const;
  const RemoteWorkload* home() const;
  std::vector<Value> local_jobs() const;
  bool is_wanted_on(const RemoteWorkload& remote);
  bool is_stale(const RemoteWorkload& remote);
  bool may_have_pods(const Value& job);
  bool is_given_up(const RemoteWorkload& remote);

  std::optional<Write> nominate();
  std::optional<Write> seek_worker();
  std::optional<Write> follow_home(const RemoteWorkload& home);
  std::optional<Write> find_fault(const RemoteWorkload& home) const;
  bool complete_job(const RemoteWorkload& home);
  void keep_copy(const RemoteWorkload& remote);
  std::optional<Write> retry(std::string why, bool is_likely_to_recur = false) const;
  void send(const RemoteWorkload& remote, Write write);

  const ObservedState* observed_;
  const Dispatch* dispatch_;
  const DispatchRules* rules_;
  PlanContext context_;
  Step* step_;
};

}  // namespace kueuec::controller
