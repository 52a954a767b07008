#include "verifier/simulation/dry_run.h"

#include "compiler/jobs/requests.h"

namespace kueuec::verifier {
namespace {

Engine& emptied(Simulator& simulator) {
  simulator.reset();
  return simulator.cluster().engine();
}

}  // namespace

PreparedJob::PreparedJob(const VerificationContext& context, Job played)
    : job(std::move(played)),
      spec(job.sample ? job.sample->spec : to_spec(job.made_up, context.policy())),
      demands(demands_on(context.table(), job.queue, spec)),
      is_claim(verifier::is_claim(context.table(), job, spec)) {}

DryRun::DryRun(Simulator& simulator) : engine_(emptied(simulator)) {}

DryRun::~DryRun() {
  for (const Entry& entry : jobs_) {
    if (is_set(entry.workload)) engine_.remove(entry.workload);
  }
}

JobId DryRun::submit(const PreparedJob& prepared) {
  clock_.stamp(prepared.spec, jobs_.size());
  const WorkloadId workload = engine_.submit(prepared.spec);
  if (!by_workload_.contains(workload)) by_workload_.items().resize(std::to_underlying(workload) + 16);
  return by_workload_[workload] = steps_.back().submit.emplace_back(jobs_.add({&prepared, workload}));
}

void DryRun::finish(JobId job) {
  assert(steps_.back().submit.empty());
  engine_.remove(std::exchange(jobs_[job].workload, no_id<WorkloadId>));
  steps_.back().finish.push_back(job);
}

bool DryRun::settle(llvm::function_ref<void(const Decisions&)> watch) {
  engine_.advance(clock_.next_minute());
  steps_.emplace_back();
  constexpr int endless = 4;
  for (Entry& entry : jobs_) entry.evictions = 0;
  int most_evictions = 0;
  while (most_evictions < endless) {
    if (engine_.is_at_rest()) {
      const std::optional<Instant> wake = engine_.next_wake();
      if (!wake) break;
      clock_.skip_to(*wake);
    }
    const Decisions decisions = engine_.cycle(clock_.now());
    for (const WorkloadId workload : decisions.admitted) jobs_[job_of(workload)].started = steps();
    for (const Preemption& preemption : decisions.preempted) {
      engine_.release(preemption.victim);
      most_evictions = std::max(most_evictions, ++jobs_[job_of(preemption.victim)].evictions);
    }
    if (watch) watch(decisions);
  }
  return most_evictions < endless;
}

Script DryRun::script() const {
  Script script{.steps = {steps_.begin(), steps_.end() - 1}};
  for (const Entry& entry : jobs_) script.jobs.add(entry.prepared->job);
  return script;
}

}  // namespace kueuec::verifier
