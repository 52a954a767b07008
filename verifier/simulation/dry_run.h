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
  DryRun(Simulator& simulator, Schedule schedule);
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun();

  /// The prepared job must outlive the run.
  JobId submit(const PreparedJob& prepared, std::uint8_t stop_delay = 0);
  /// Within a step, these come before the submissions.
  void finish(JobId job);
  /// The same for one pod, unless it is the job's last. Returns whether there was one.
  bool finish_pod(JobId job, std::size_t pod_set);
  using Watch = llvm::function_ref<void(const Decisions&)>;
  /// Ends a step, and calls `watch` after each cycle. Returns false if preemptions go on for so long that
  /// they probably always will.
  bool settle(Watch watch);
  /// Ends a step while its victims are still stopping. They must be slow.
  void cut_short(Watch watch);

  const Engine& engine() const { return engine_; }
  IdRange<JobId> jobs() const { return jobs_.ids(); }
  std::size_t steps() const { return steps_.size() - 1; }
  const PreparedJob& prepared(JobId job) const { return *jobs_[job].prepared; }
  WorkloadId workload(JobId job) const { return jobs_[job].workload; }
  JobId job_of(WorkloadId workload) const { return by_workload_[workload]; }
  bool is_present(JobId job) const { return is_set(jobs_[job].workload); }
  bool is_running(JobId job) const { return is_present(job) && engine_.holds_quota(workload(job)); }
  bool is_waiting(JobId job) const { return is_present(job) && !engine_.holds_quota(workload(job)); }
  bool is_stopping(JobId job) const { return is_present(job) && engine_.is_evicted(workload(job)); }
  /// The step in which a running job was last admitted.
  std::size_t started(JobId job) const { return jobs_[job].started; }

  Script script() const;

 private:
  struct Entry {
    const PreparedJob* prepared;
    WorkloadId workload;
    std::uint8_t stop_delay = 0;
    std::size_t started = 0;
    int evictions = 0;
    std::int32_t finished_pods = 0;
  };

  void begin_settling();
  void cycle(Watch watch);
  void run(const Phase& phase, Watch watch);

  Engine& engine_;
  Schedule schedule_;
  Environment environment_;
  /// Of any one job, in this step.
  int most_evictions_ = 0;
  Clock clock_;
  Store<JobId, Entry> jobs_;
  Store<WorkloadId, JobId> by_workload_;
  /// The last is still open.
  std::vector<Script::Step> steps_{1};
};

}  // namespace kueuec::verifier
