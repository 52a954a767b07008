#pragma once

// Counterexamples are built, checked and shrunk by playing them on the engine.

#include <functional>
#include <optional>
#include <vector>

#include "runtime/scenario/cluster.h"
#include "verifier/context/jobs.h"
#include "verifier/simulation/schedule.h"

namespace kueuec::verifier {

/// The most jobs that one counterexample may take.
inline constexpr std::size_t max_jobs = 5000;

/// Some more pods of a job have succeeded.
struct FinishedPods {
  JobId job;
  std::size_t pod_set = 0;
  std::int32_t count = 1;
};

/// Jobs that are submitted and finished, with the cluster settling after each step.
struct Script {
  struct Step {
    std::vector<JobId> finish;
    std::vector<JobId> submit;
    std::vector<FinishedPods> finish_pods;
    /// If victims are slow, the next step comes before any of them has stopped.
    bool is_cut_short = false;

    bool is_empty() const { return finish.empty() && submit.empty() && finish_pods.empty(); }
  };

  /// In the order of their submission.
  Store<JobId, Job> jobs;
  std::vector<Step> steps;
  Schedule schedule;
};

/// Jobs arrive a second apart, and the cluster settles on the minute. If rules look at the time, a step then
/// lasts until they no longer do.
class Clock {
 public:
  Clock();

  /// Gives the `number`th job of a script its time and its identity.
  void stamp(WorkloadSpec& spec, std::size_t number);
  Instant next_minute() { return now_ = now_.plus_seconds(60 - now_.unix_seconds % 60); }

  Instant now() const { return now_; }
  void skip_to(Instant later) { now_ = later; }

 private:
  Instant now_;
};

/// A cluster that starts empty, and a record of all that is done to it.
class Simulator {
 public:
  struct PhaseRecord {
    Phase phase;
    Outcome outcome;
  };

  /// What a step did.
  struct StepRecord {
    Instant at;
    Outcome outcome;
    /// For each queue that was admitted to, how far it is above its nominal quota afterwards.
    std::map<std::pair<QueueId, FlavorResource>, Amount> borrowed;
    /// How that came about, unless the schedule is instant.
    std::vector<PhaseRecord> phases;
    /// The first of them that repeats for ever, if the step is unsettled.
    std::size_t loop = 0;
  };

  explicit Simulator(const VerificationContext& context) : context_(context) {}

  /// Empties the cluster and the record.
  void reset(Schedule schedule = {});
  /// Starts from what runs at the end of a simulator of another policy, whose jobs keep their ids. Until the
  /// next `reset`, that one must stay as it is, and this one cannot be played again or shrunk.
  void take_over(const Simulator& earlier);
  /// One step. Returns the ids of the jobs that it submits.
  std::vector<JobId> step(std::vector<Job> submit, std::vector<JobId> finish = {});
  /// One step, in which pods finish. It leaves out those that are not running.
  void finish_pods(std::vector<FinishedPods> pods);
  /// What happens in one round of the loop that the last step ran into.
  Outcome round_of_loop();
  /// Goes a little further round that loop, without a step.
  void advance_loop();
  Instant now() const { return clock_.now(); }
  /// Plays a script from the start. Its jobs are numbered afresh, and those that no step submits are dropped.
  void play(Script script);

  /// Plays the shortest script that it can find, starting from the present one, of which `is_shown` still
  /// holds.
  void shrink(const std::function<bool()>& is_shown);

  const VerificationContext& context() const { return context_; }
  /// What it took over, or null.
  const Simulator* earlier() const { return earlier_; }
  const Script& script() const { return script_; }
  const std::vector<StepRecord>& records() const { return records_; }
  bool has_settled() const { return records_.empty() || !records_.back().outcome.unsettled; }
  /// Whether, while it waited for slow victims in the last step, a preemptor went back and forth between
  /// flavor scans. What it gets then depends on the very cycle in which a victim stops.
  bool has_race() const { return has_race_; }

  /// As it was submitted, with its own name and time.
  const WorkloadSpec& spec(JobId job) const { return specs_[job]; }
  JobId job_named(std::string_view key) const;
  /// Without the pods that have finished.
  std::optional<Admission> admission(JobId job) const;
  bool is_stopping(JobId job) const { return cluster_->is_stopping(spec(job).key()); }
  bool is_waiting(JobId job) const { return cluster_->is_waiting(spec(job).key()); }
  bool is_present(JobId job) const { return cluster_->find(spec(job).key()).has_value(); }
  Amount usage(QueueId queue, FlavorResource flavor_resource);
  Explanation explain(JobId job, std::span<const FlavorId> only = {}) {
    return cluster_->engine().explain(*cluster_->find(spec(job).key()), only);
  }

  Cluster& cluster() { return *cluster_; }

 private:
  std::vector<JobId> run_step(std::vector<Job> submit, Script::Step step);
  void run_phases(StepRecord& record, bool is_cut_short);
  Outcome run_phase(const Phase& phase);
  std::uint64_t digest() const;
  bool is_scanning_in_circles(JobId preemptor);
  void note_borrowing(StepRecord& record);

  const VerificationContext& context_;
  const Simulator* earlier_ = nullptr;
  std::optional<Cluster> cluster_;
  Script script_;
  Store<JobId, WorkloadSpec> specs_;
  /// By job and pod set.
  std::map<std::pair<JobId, std::size_t>, std::int32_t> finished_pods_;
  std::vector<StepRecord> records_;
  Environment environment_;
  bool has_race_ = false;
  Clock clock_;
};

/// Whether a job is admitted to an empty cluster. The attempt is left in the simulator.
bool is_admitted_alone(Simulator& simulator, Job job);

}  // namespace kueuec::verifier
