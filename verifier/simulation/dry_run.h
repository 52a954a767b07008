#pragma once

// Searches play thousands of scripts, and need none of a simulator's records.

#include <memory>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {

/// A job with all that can be worked out before it is submitted.
struct PreparedJob {
  PreparedJob(const VerificationContext& context, Job played);

  Job job;
  /// Each submission stamps it anew.
  mutable WorkloadSpec spec;
  std::vector<GroupDemand> demands;
  bool is_claim;
};

/// Plays on a simulator's engine as the simulator would. The simulator is emptied, and must be left alone
/// until the dry run has ended.
class DryRun {
 public:
  explicit DryRun(Simulator& simulator);
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun();

  /// The prepared job must outlive the run.
  JobId submit(const PreparedJob& prepared);
  /// Within a step, these come before the submissions.
  void finish(JobId job);
  /// Ends a step, and calls `watch` after each cycle, once its victims have stopped. Returns false if
  /// preemptions go on for so long that they probably always will.
  bool settle(llvm::function_ref<void(const Decisions&)> watch = {});

  const Engine& engine() const { return engine_; }
  IdRange<JobId> jobs() const { return jobs_.ids(); }
  std::size_t steps() const { return steps_.size() - 1; }
  const PreparedJob& prepared(JobId job) const { return *jobs_[job].prepared; }
  WorkloadId workload(JobId job) const { return jobs_[job].workload; }
  JobId job_of(WorkloadId workload) const { return by_workload_[workload]; }
  bool is_present(JobId job) const { return is_set(jobs_[job].workload); }
  bool is_running(JobId job) const { return is_present(job) && engine_.holds_quota(workload(job)); }
  bool is_waiting(JobId job) const { return is_present(job) && !engine_.holds_quota(workload(job)); }
  /// The step in which a running job was last admitted.
  std::size_t started(JobId job) const { return jobs_[job].started; }

  Script script() const;

 private:
  struct Entry {
    const PreparedJob* prepared;
    WorkloadId workload;
    std::size_t started = 0;
    int evictions = 0;
  };

  Engine& engine_;
  Clock clock_;
  Store<JobId, Entry> jobs_;
  Store<WorkloadId, JobId> by_workload_;
  /// The last is still open.
  std::vector<Script::Step> steps_{1};
};

}  // namespace kueuec::verifier
