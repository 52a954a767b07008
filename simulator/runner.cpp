#include "simulator/runner.h"

#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>

namespace kueuec::simulator {
namespace {

constexpr Instant never{std::numeric_limits<std::int64_t>::max()};
/// With no job left to come, so many moments at which some are preempted and none ends mean that none will.
constexpr std::size_t max_idle_moments = 10'000;
constexpr std::int64_t max_usage_samples = 100'000;

/// A job that is preempted so often in one second is in a loop, or as good as in one. To be sure of that
/// would take a digest of its tree at every event for as long as the loop lasts.
constexpr int max_preemptions_at_once = 3;

}  // namespace

void Meter::set(Amount held, Instant now, const Load& load) {
  if (held == held_) return;
  const auto length = static_cast<double>(load.end.unix_seconds - load.start().unix_seconds);
  const double from = std::exchange(
      since_, std::min(static_cast<double>(now.unix_seconds - load.start().unix_seconds) / length, 1.0));
  usage.borrowed += static_cast<double>((held_ - std::min(held_, usage.nominal)).units()) * (since_ - from);
  const auto level = static_cast<double>(std::exchange(held_, held).units());
  const double first = from * usage_periods;
  const double last = since_ * usage_periods;
  for (auto period = static_cast<std::size_t>(first); level > 0 && static_cast<double>(period) < last;
       ++period)
    usage.periods[period] += level * (std::min(last, static_cast<double>(period + 1)) -
                                      std::max(first, static_cast<double>(period)));
}

void Runner::run(std::span<const Arrival* const> arrivals, const std::function<void()>& on_progress) {
  constexpr std::size_t moments_per_report = 256;
  // Past usage must not be from the future.
  if (!cluster_ || table_.usage_accounting) cluster_.emplace(context_.policy(), context_.shared_table());
  coming_ = arrivals;
  first_loops_ = &records_.first_loops.at(arrivals.front());
  now_ = load_.start();
  next_sample_ = table_.usage_accounting ? now_ : never;
  std::size_t unreported = 0;
  for (std::size_t moment = 0, idle = 0; idle < max_idle_moments && advance(); ++moment) {
    const std::size_t ended = end_jobs();
    submit_jobs();
    if (now_ == next_sample_) sample_usage();
    if (settle()) ++idle;
    read_meters();
    if (ended > 0 || !coming_.empty()) idle = 0;
    unreported += ended;
    if (moment % moments_per_report != 0) continue;
    records_.ended += std::exchange(unreported, 0);
    on_progress();
  }
  records_.ended += unreported;
  remove_stranded();
}

bool Runner::advance() {
  while (!endings_.empty() && jobs_[endings_.top().workload].run != endings_.top().run) endings_.pop();
  Instant next = endings_.empty() ? never : endings_.top().at;
  if (!coming_.empty()) next = std::min(next, coming_.front()->at);
  if (const std::optional<Instant> wake = engine().next_wake())
    next = std::min(next, std::max(*wake, now_.plus_seconds(1)));
  if (next == never) return false;
  now_ = std::min(next, next_sample_);
  return true;
}

std::size_t Runner::end_jobs() {
  std::size_t count = 0;
  for (; !endings_.empty() && endings_.top().at <= now_; endings_.pop()) {
    const WorkloadId workload = endings_.top().workload;
    Job& job = jobs_[workload];
    if (job.run != endings_.top().run) continue;
    records_.tallies[job.arrival->kind].waits.push_back(job.started.unix_seconds -
                                                        job.arrival->at.unix_seconds - job.lost);
    if (job.started >= load_.end) ++records_.late;
    touched_.push_back(sample_of(job).queue);
    job = {};
    engine().remove(workload);
    ++count;
  }
  return count;
}

void Runner::submit_jobs() {
  for (; !coming_.empty() && coming_.front()->at <= now_; coming_ = coming_.subspan(1)) {
    const Job job{coming_.front()};
    WorkloadSpec& spec = specs_.try_emplace(job.arrival->kind, sample_of(job).spec).first->second;
    spec.name = spec.uid = fmt::format("{:09}", job.arrival - load_.arrivals.data());
    spec.queued = job.arrival->at;
    const WorkloadId workload = engine().submit(spec);
    while (!jobs_.contains(workload)) jobs_.add({});
    jobs_[workload] = job;
  }
}

void Runner::sample_usage() {
  engine().sample_usage(now_);
  const std::int64_t so_far = std::max(load_.end, now_).unix_seconds - load_.start().unix_seconds;
  const auto interval = static_cast<std::int64_t>(table_.usage_accounting->sampling_interval.seconds());
  next_sample_ = now_.plus_seconds(std::max({interval, so_far / max_usage_samples, std::int64_t{1}}));
}

/// A loop of preemptions is left as it stands, until the next event.
bool Runner::settle() {
  llvm::SmallDenseMap<WorkloadId, int, 8> preemptions;
  engine().advance(now_);
  for (bool is_looping = false; !is_looping && !engine().is_at_rest();) {
    const Decisions decisions = engine().cycle(now_);
    for (const WorkloadId workload : decisions.admitted) start(workload);
    for (const Preemption& preemption : decisions.preempted) {
      stop(preemption.victim);
      is_looping |= ++preemptions[preemption.victim] > max_preemptions_at_once;
    }
    if (is_looping) note_loop();
  }
  return !preemptions.empty();
}

void Runner::note_loop() {
  constexpr std::size_t few = 40;
  ++records_.loops;
  if (first_loops_->size() == few) return;
  std::vector<WorkloadId> present;
  for (const WorkloadId workload : jobs_.ids()) {
    if (jobs_[workload].arrival != nullptr) present.push_back(workload);
  }
  std::ranges::sort(present, {}, [&](WorkloadId workload) {
    const Job& job = jobs_[workload];
    return std::tuple(job.run == 0, job.run, job.arrival);
  });
  Snapshot& snapshot = first_loops_->emplace_back();
  for (const WorkloadId workload : present)
    snapshot.emplace_back(jobs_[workload].arrival->kind, engine().admission(workload));
}

void Runner::start(WorkloadId workload) {
  Job& job = jobs_[workload];
  job.started = now_;
  job.run = ++runs_;
  endings_.push({now_.plus_seconds(job.arrival->seconds), job.run, workload});
  touched_.push_back(sample_of(job).queue);
}

void Runner::stop(WorkloadId workload) {
  Job& job = jobs_[workload];
  if (std::exchange(job.run, 0) == 0) return;
  const std::int64_t seconds = now_.unix_seconds - job.started.unix_seconds;
  const QuotaNodeId quota_node = table_.queues[sample_of(job).queue].quota_node;
  const Admission admission = *engine().admission(workload);
  for (const PodSetAssignment& pods : admission.pod_sets) {
    for (const auto& [resource, flavor] : pods.flavors) {
      const SlotId slot =
          table_.find_slot(quota_node, {table_.find_flavor(flavor), table_.find_resource(resource)});
      if (const auto held = pods.usage.find(resource); is_set(slot) && held != pods.usage.end())
        records_.meters[slot].usage.lost +=
            static_cast<double>(held->second.units()) * static_cast<double>(seconds);
    }
  }
  job.lost += seconds;
  ++records_.tallies[job.arrival->kind].preemptions;
  engine().release(workload);
  touched_.push_back(sample_of(job).queue);
}

void Runner::read_meters() {
  for (const QueueId queue : touched_) {
    for (const SlotId slot : table_.quota_node_of(queue).slots)
      records_.meters[slot].set(engine().usage(slot), now_, load_);
  }
  touched_.clear();
}

void Runner::remove_stranded() {
  for (const WorkloadId workload : jobs_.ids()) {
    const Arrival* arrival = jobs_[workload].arrival;
    if (!arrival) continue;
    ++records_.tallies[arrival->kind].stranded;
    std::string& obstacle = records_.obstacles[sample_of(jobs_[workload]).queue];
    if (!obstacle.empty()) continue;
    const Explanation why = engine().explain(workload);
    if (why.cause != Explanation::Cause::BehindHead)
      obstacle = why.cause == Explanation::Cause::None ? "it is preempted again and again" : why.str();
  }
  for (const WorkloadId workload : jobs_.ids()) {
    if (std::exchange(jobs_[workload], {}).arrival != nullptr) engine().remove(workload);
  }
  endings_ = {};
}

}  // namespace kueuec::simulator
