#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include <llvm/ADT/StringMap.h>

#include "compiler/policy/policy.h"
#include "runtime/engine/engine.h"

namespace kueuec {

/// What admission did during one step. Workloads are named `namespace/name`.
struct Outcome {
  struct Eviction {
    PreemptionReason reason;
    std::string preemptor;
  };

  /// Those that reserved quota, and still hold it.
  std::map<std::string, Admission> admitted;
  /// The last preemption of each.
  std::map<std::string, Eviction> preempted;
  /// Preemptions repeat for ever. The other members then hold what happened until that was seen.
  bool unsettled = false;
};

/// The engine in a cluster where time is told, and where a workload stops the moment that it is asked to.
class Cluster {
 public:
  Cluster(const Policy& policy, std::shared_ptr<const Table> table);

  void change_policy(const Policy& policy, std::shared_ptr<const Table> table);

  /// Queues a workload, or changes the one of that name. `replaces` names the running slice that it succeeds.
  void submit(const WorkloadSpec& spec, std::string_view replaces = "");
  void restore(const WorkloadSpec& spec, const Admission& admission, Instant reserved_at, bool evicted);
  /// Returns false if there is no such workload.
  bool finish(std::string_view key);

  /// One cycle. Its victims keep their quota until the next `settle`.
  void cycle(Instant now, Outcome& outcome);
  /// Cycles, with the clock standing still, until nothing more happens or it is certain that this is never.
  void settle(Instant now, Outcome& outcome);
  /// Settles, and again at each wake-up up to `until`.
  void settle_until(Instant now, Instant until, Outcome& outcome);
  /// The same with no end, so that only a loop which time does not end is unsettled. Returns when it stopped.
  Instant settle_for_good(Instant now, Outcome& outcome);

  std::optional<WorkloadId> find(std::string_view key) const;
  /// The quota that a workload holds, if it exists and holds any.
  std::optional<Admission> admission(std::string_view key) const;
  bool is_waiting(std::string_view key) const;
  Engine& engine() { return engine_; }

 private:
  void describe_cluster(const Policy& policy);
  void record(const Decisions& decisions, Outcome& outcome);

  Engine engine_;
  llvm::StringMap<WorkloadId> workloads_;
  std::set<std::string> nodes_;
  /// Evicted, and still holding quota.
  std::vector<WorkloadId> stopping_;
  /// Of the latest `settle`.
  std::set<WorkloadId> victims_;
};

}  // namespace kueuec
