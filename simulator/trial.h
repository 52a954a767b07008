#pragma once

// What would happen to one job.

#include "runtime/scenario/cluster.h"
#include "simulator/dump.h"
#include "simulator/load.h"

namespace kueuec::simulator {

struct Trial {
  struct Victim {
    std::string workload;
    std::string queue;
    std::int32_t priority = 0;
    PreemptionReason reason;
    Label rule;
  };
  struct Borrowed {
    std::string flavor;
    std::string resource;
    /// How far its queue is above nominal quota.
    Amount amount;
  };

  WorkloadSpec job;
  /// Empty if its LocalQueue leads nowhere.
  std::string queue;
  /// Unset if it waits.
  std::optional<Admission> admission;
  std::vector<Victim> victims;
  std::vector<Borrowed> loans;
  /// Admission checks that must pass before it starts.
  std::vector<std::string> checks;
  /// The lines of quota that it is admitted on, or that keep it out.
  std::vector<Label> lines;
  Explanation why_not;
  /// Who and what stands in its way, each as a clause.
  std::vector<std::string> obstacles;
  /// Of one that waits, if nothing else arrives and the other jobs end when they are expected to.
  std::optional<Instant> expected_start;
  std::vector<std::string> notes;
};

/// Submits a job to a cluster in which the workloads of a dump run and wait, at a time when those have
/// settled. If the dump has the job, it keeps its place in the queue. `history` may be null.
Trial try_job(const Policy& policy, const Workload& job, const Dump& dump, const Load* history, Instant now);

}  // namespace kueuec::simulator
