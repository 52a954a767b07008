#include "verifier/search/job_stream.h"

#include <llvm/ADT/Hashing.h>

namespace kueuec::verifier {
namespace {

llvm::hash_code digest_of(const Admission& admission) {
  llvm::hash_code hash(0);
  for (const PodSetAssignment& pod_set : admission.pod_sets) {
    hash = llvm::hash_combine(hash, pod_set.count);
    for (const auto& [resource, flavor] : pod_set.flavors) hash = llvm::hash_combine(hash, flavor);
    for (const DomainAssignment& domain : pod_set.domains)
      hash = llvm::hash_combine(hash, domain.count, llvm::hash_combine_range(domain.values));
  }
  return hash;
}

class Run {
 public:
  Run(Simulator& simulator, const JobStream& stream) : run_(simulator, stream.schedule), stream_(stream) {}

  std::optional<Lasso> find_lasso() {
    if (!begin()) return std::nullopt;
    constexpr std::size_t most_turns = 40;
    std::map<std::uint64_t, std::size_t> seen;
    for (std::size_t turn = 0, running = 0; turn < most_turns && running < 3; ++turn) {
      const bool is_waiting = run_.is_waiting(subject_);
      running = is_waiting ? 0 : running + 1;
      const std::vector<JobId> by_start = running_by_start();
      // The age of a running job matters only once it is evicted, and goes back to its place in the queue.
      const llvm::hash_code state = digest(by_start);
      for (const llvm::hash_code key :
           {llvm::hash_combine(state, evictions_), llvm::hash_combine(state, digest_ages(by_start))}) {
        const auto [first, is_new] = seen.try_emplace(key, run_.steps());
        if (!is_new)
          return is_waiting ? std::optional(Lasso{run_.script(), subject_, first->second}) : std::nullopt;
      }
      if (!renew(by_start)) break;
    }
    return std::nullopt;
  }

 private:
  bool settle() {
    return run_.settle([&](const Decisions& decisions) {
      evictions_ += decisions.preempted.size();
      for (const WorkloadId workload : decisions.admitted)
        admissions_[run_.job_of(workload)] = digest_of(*run_.engine().admission(workload));
    });
  }

  void submit(const PreparedJob& prepared, const JobStream::Rivals* rivals, std::size_t copies = 1) {
    for (; copies > 0; --copies) {
      present_.push_back(run_.submit(prepared));
      rivals_of_.add(rivals);
      admissions_.add(0);
    }
  }

  bool begin() {
    const auto arrive_alone = [&](const JobStream::Rivals& rivals, std::size_t copies) {
      submit(*rivals.prepared, &rivals, copies);
      return copies == 0 || settle();
    };
    if (!std::ranges::all_of(stream_.rivals,
                             [&](const auto& rivals) { return arrive_alone(rivals, rivals.copies[0]); }))
      return false;
    submit(*stream_.subject, nullptr);
    subject_ = present_.back();
    for (const JobStream::Rivals& rivals : stream_.rivals)
      submit(*rivals.prepared, &rivals, rivals.are_late ? 0 : rivals.copies[1]);
    return settle() && std::ranges::all_of(stream_.rivals, [&](const auto& rivals) {
             return arrive_alone(rivals, rivals.are_late ? rivals.copies[1] : 0);
           });
  }

  /// The reverse of the order of victims, which takes the oldest of those that started together.
  std::vector<JobId> running_by_start() const {
    std::vector<JobId> running(present_.rbegin(), present_.rend());
    std::erase_if(running, [&](JobId job) { return !run_.is_running(job); });
    std::ranges::stable_sort(running, {}, [&](JobId job) { return run_.started(job); });
    return running;
  }

  bool renew(std::vector<JobId> ending) {
    std::erase(ending, subject_);
    ending.resize(std::min(ending.size(), stream_.batch));
    if (ending.empty()) return true;
    for (const JobId job : ending) run_.finish(job);
    std::erase_if(present_, [&](JobId job) { return !run_.is_present(job); });
    for (const bool are_late : {false, true}) {
      const std::size_t before = present_.size();
      for (const JobId job : ending) {
        if (rivals_of_[job]->are_late == are_late) submit(run_.prepared(job), rivals_of_[job]);
      }
      if ((!are_late || present_.size() > before) && !settle()) return false;
    }
    return true;
  }

  llvm::hash_code digest_ages(std::span<const JobId> jobs) const {
    llvm::hash_code hash(0);
    for (const JobId job : jobs)
      hash = llvm::hash_combine(hash, std::ranges::lower_bound(present_, job) - present_.begin());
    return hash;
  }

  /// Of the jobs, without their names.
  llvm::hash_code digest(std::span<const JobId> by_start) const {
    llvm::hash_code hash(0);
    for (const JobId job : by_start) hash = llvm::hash_combine(hash, rivals_of_[job], admissions_[job]);
    for (const JobId job : by_start)
      hash = llvm::hash_combine(hash, run_.engine().digest_traits(run_.workload(job)));
    for (const JobId job : present_) {
      if (run_.is_running(job)) continue;
      hash = llvm::hash_combine(hash, run_.engine().digest_traits(run_.workload(job)));
      const WaitState state = run_.engine().wait_state(run_.workload(job));
      hash = llvm::hash_combine(hash, rivals_of_[job], state.is_ready, state.is_sticky,
                                llvm::hash_combine_range(state.scans));
    }
    return hash;
  }

  DryRun run_;
  const JobStream& stream_;
  std::size_t evictions_ = 0;
  /// In order of age.
  std::vector<JobId> present_;
  JobId subject_ = no_id<JobId>;
  /// Null for the subject.
  Store<JobId, const JobStream::Rivals*> rivals_of_;
  Store<JobId, llvm::hash_code> admissions_;
};

}  // namespace

std::optional<Lasso> find_lasso(Simulator& simulator, const JobStream& stream) {
  return Run(simulator, stream).find_lasso();
}

Lasso shrink_stream(Simulator& simulator, JobStream stream) {
  Lasso best = find_lasso(simulator, stream).value();
  const auto improves = [&](JobStream candidate) {
    std::optional<Lasso> lasso = find_lasso(simulator, candidate);
    if (!lasso || lasso->script.jobs.size() + lasso->script.steps.size() >=
                      best.script.jobs.size() + best.script.steps.size())
      return false;
    best = std::move(*lasso);
    stream = std::move(candidate);
    return true;
  };
  for (std::size_t index = 0; index < stream.rivals.size(); ++index) {
    for (const std::size_t wave : {1, 0}) {
      for (std::size_t fewer = stream.rivals[index].copies[wave]; fewer > 0;) {
        JobStream candidate = stream;
        std::size_t& copies = candidate.rivals[index].copies[wave];
        copies -= std::min(copies, fewer);
        if (!improves(std::move(candidate))) fewer /= 2;
        fewer = std::min(fewer, stream.rivals[index].copies[wave]);
      }
    }
  }
  if (stream.batch > 1) improves({stream.subject, stream.rivals, 1, stream.schedule});
  return best;
}

}  // namespace kueuec::verifier
