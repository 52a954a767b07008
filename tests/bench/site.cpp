#include "tests/bench/site.h"

#include <stdexcept>

#include <fmt/format.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/driver/loader.h"
#include "compiler/driver/lower.h"

namespace kueuec::bench {
namespace {

std::shared_ptr<const Table> compile(std::string policy, std::string objects) {
  Sources sources;
  Diagnostics diagnostics;
  Loader loader(sources, diagnostics);
  loader.add_text("policy.kq", std::move(policy));
  loader.add_text("objects.yaml", std::move(objects));
  const std::optional<Policy> loaded = std::move(loader).finish();
  if (!loaded) throw std::logic_error(first_error(diagnostics, sources));
  return std::make_shared<const Table>(lower(*loaded));
}

}  // namespace

Site::Site(std::string policy, std::string objects, unsigned seed)
    : engine_(compile(std::move(policy), std::move(objects))), random_(seed) {}

void Site::submit(WorkloadSpec spec) {
  // As long as Kueue's, so that they take as much memory.
  spec.name = fmt::format("job-training-{:08}-1a2b3", ++submitted_);
  spec.uid = fmt::format("00000000-0000-4000-8000-{:012}", submitted_);
  spec.queued = now_.plus_seconds(submitted_);
  const WorkloadId workload = engine_.submit(spec);
  if (!jobs_.contains(workload)) jobs_.add({});
  jobs_[workload] = {};
  if (backlog_limit_) backlog_.push_back(workload);
}

void Site::note_stopped(WorkloadId workload) {
  const std::uint32_t position = jobs_[workload].position;
  running_[position] = running_.back();
  jobs_[running_.back()].position = position;
  running_.pop_back();
}

void Site::finish_one() {
  const WorkloadId workload = running_[draw(static_cast<int>(running_.size()))];
  note_stopped(workload);
  engine_.remove(workload);
}

void Site::settle() {
  while (!engine_.is_at_rest()) {
    now_ = now_.plus_seconds(1);
    const Decisions decisions = engine_.cycle(now_);
    tally_.admissions += std::ssize(decisions.admitted);
    tally_.preemptions += std::ssize(decisions.preempted);
    tally_.turns += std::ssize(decisions.admitted) + std::ssize(decisions.waiting);
    for (const WorkloadId workload : decisions.admitted) {
      jobs_[workload].position = static_cast<std::uint32_t>(running_.size());
      running_.push_back(workload);
      std::erase(backlog_, workload);
    }
    for (const Preemption& preemption : decisions.preempted) {
      note_stopped(preemption.victim);
      if (++jobs_[preemption.victim].preemptions == 3) {
        engine_.remove(preemption.victim);
        continue;
      }
      engine_.release(preemption.victim);
      if (backlog_limit_) backlog_.push_back(preemption.victim);
    }
  }
  for (; backlog_limit_ && backlog_.size() > *backlog_limit_; backlog_.pop_front())
    engine_.remove(backlog_.front());
}

}  // namespace kueuec::bench
