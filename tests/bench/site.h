#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "compiler/base/ids.h"
#include "runtime/engine/engine.h"

namespace kueuec::bench {

/// The work that a load got done.
struct Tally {
  std::int64_t admissions = 0;
  std::int64_t preemptions = 0;
  /// How often a head was judged. Kueue's rules fix this number; only the cost of each is ours.
  std::int64_t turns = 0;
};

/// An engine, and the jobs that come and go around it.
class Site {
 public:
  /// `policy` is in the language, and `objects` in YAML.
  Site(std::string policy, std::string objects, unsigned seed = 1);

  Engine& engine() { return engine_; }
  const Tally& tally() const { return tally_; }
  std::size_t running() const { return running_.size(); }
  /// A number below `bound`, from a sequence that is the same in every run.
  int draw(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }

  /// Gives the job a name, a uid and a time.
  void submit(WorkloadSpec spec);
  /// Finishes a running job, chosen at random.
  void finish_one();
  /// Cycles until the engine is at rest. Victims stop at once, and queue again. Since Kueue's rules allow
  /// loops, a job is deleted at its third preemption.
  void settle();
  /// From now on, when more jobs than this are left waiting, those that have waited longest are deleted.
  void limit_backlog(std::size_t jobs) { backlog_limit_ = jobs; }

 private:
  struct Job {
    /// Where it is in `running_`, while it runs.
    std::uint32_t position = 0;
    int preemptions = 0;
  };

  void note_stopped(WorkloadId workload);

  Engine engine_;
  Tally tally_;
  std::mt19937 random_;
  Instant now_;
  std::int64_t submitted_ = 0;
  std::vector<WorkloadId> running_;
  Store<WorkloadId, Job> jobs_;
  std::optional<std::size_t> backlog_limit_;
  /// Kept only under a limit.
  std::deque<WorkloadId> backlog_;
};

}  // namespace kueuec::bench
