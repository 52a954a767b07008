#pragma once

// Counterexamples are built, checked and shrunk by playing them on the engine.

#include <functional>
#include <optional>
#include <vector>

#include "runtime/scenario/cluster.h"
#include "verifier/context/jobs.h"

namespace kueuec::verifier {

enum class JobId : std::uint32_t {};

/// Jobs that are submitted and finished, with the cluster settling after each step.
struct Script {
  struct Step {
    std::vector<JobId> finish;
    std::vector<JobId> submit;
  };

  /// In the order of their submission.
  Store<JobId, Job> jobs;
  std::vector<Step> steps;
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
  /// What a step did.
  struct StepRecord {
    Instant at;
    Outcome outcome;
    /// For each queue that was admitted to, how far it is above its nominal quota afterwards.
    std::map<std::pair<QueueId, FlavorResource>, Amount> borrowed;
  };

  explicit Simulator(const VerificationContext& context) : context_(context) {}

  /// Empties the cluster and the record.
  void reset();
  /// Starts from what runs at the end of a simulator of another policy, whose jobs keep their ids. Until the
  /// next `reset`, that one must stay as it is, and this one cannot be played again or shrunk.
  void take_over(const Simulator& earlier);
  /// One step. Returns the ids of the jobs that it submits.
  std::vector<JobId> step(std::vector<Job> submit, std::vector<JobId> finish = {});
  /// Lets a loop go round again, without a step.
  void go_on(Outcome& outcome) { clock_.skip_to(cluster_->settle_for_good(clock_.now(), outcome)); }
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

  /// As it was submitted, with its own name and time.
  const WorkloadSpec& spec(JobId job) const { return specs_[job]; }
  JobId job_named(std::string_view key) const;
  std::optional<Admission> admission(JobId job) const { return cluster_->admission(spec(job).key()); }
  bool is_waiting(JobId job) const { return cluster_->is_waiting(spec(job).key()); }
  bool is_present(JobId job) const { return cluster_->find(spec(job).key()).has_value(); }
  Amount usage(QueueId queue, FlavorResource flavor_resource);
  Explanation explain(JobId job) { return cluster_->engine().explain(*cluster_->find(spec(job).key())); }

  Cluster& cluster() { return *cluster_; }

 private:
  void note_borrowing(StepRecord& record);

  const VerificationContext& context_;
  const Simulator* earlier_ = nullptr;
  std::optional<Cluster> cluster_;
  Script script_;
  Store<JobId, WorkloadSpec> specs_;
  std::vector<StepRecord> records_;
  Clock clock_;
};

/// Whether a job is admitted to an empty cluster. The attempt is left in the simulator.
bool is_admitted_alone(Simulator& simulator, Job job);

/// Some copies of a job, and the flavors that they are meant to run on.
struct JobGroup {
  Job job;
  std::size_t copies = 1;
  std::vector<FlavorId> flavors;
};

/// Made-up jobs that between them hold these amounts of one flavor: one, unless the queue bounds their size.
std::vector<JobGroup> jobs_holding(const VerificationContext& context, QueueId queue,
                                   std::map<FlavorResource, Amount> amounts, std::int32_t priority);

/// The most jobs that one counterexample may take.
inline constexpr std::size_t max_jobs = 5000;

/// Gets a job group admitted on its flavors, if need be by filling for a while the flavors that are tried
/// before them. Nothing is left waiting, even if it fails.
void admit_group(Simulator& simulator, const JobGroup& job_group);

}  // namespace kueuec::verifier
