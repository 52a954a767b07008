#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// How far one Workload has come, by its object.
struct WorkloadPhase {
  enum class Stage : std::uint8_t { Absent, Withdrawn, Pending, Reserved, Admitted, Finished };

  Stage stage = Stage::Absent;
  bool is_evicted = false;
  bool is_ready = false;

  bool holds_quota() const { return stage == Stage::Reserved || stage == Stage::Admitted; }
  bool operator==(const WorkloadPhase&) const = default;
};

/// What the Workloads of one ClusterQueue or LocalQueue come to.
struct QueueCounts {
  struct Use {
    Amount reserved;
    Amount admitted;
  };

  /// Only for a LocalQueue: a waiting Workload names no ClusterQueue.
  std::int64_t pending = 0;
  std::int64_t reserving = 0;
  std::int64_t admitted = 0;
  std::int64_t finished = 0;
  /// By flavor and resource.
  std::map<std::pair<std::string, std::string>, Use> uses;

  Use use_of(const std::string& flavor, const std::string& resource) const;
};

/// Sums up what the cluster's Workloads show, for the status and the metrics of their queues.
class WorkloadCounts {
 public:
  /// Returns how the Workload stood before, and how it stands now.
  std::pair<WorkloadPhase, WorkloadPhase> observe(const std::string& key, const ObservedState& observed,
                                                  bool is_withdrawn);

  const QueueCounts& of_queue(std::string_view name) const;
  const QueueCounts& of_local_queue(std::string_view key) const;
  /// How many hold quota and do not say that their pods are ready.
  std::int64_t unready() const { return unready_; }

  using Names = std::set<std::string, std::less<>>;
  /// Those whose figures have changed since the last call.
  Names take_changed_queues() { return std::exchange(changed_queues_, {}); }
  Names take_changed_local_queues() { return std::exchange(changed_local_queues_, {}); }

 private:
  struct Charge {
    std::string flavor;
    std::string resource;
    Amount amount;

    bool operator==(const Charge&) const = default;
  };
  struct Entry {
    WorkloadPhase phase;
    std::string local_queue;
    std::string queue;
    std::vector<Charge> charges;

    bool operator==(const Entry&) const = default;
  };
  using FiguresByName = std::map<std::string, QueueCounts, std::less<>>;

  static Entry entry_of(const ObservedState& observed, bool is_withdrawn);
  static void add(const Entry& entry, std::int64_t sign, const std::string& name, FiguresByName& all);
  void add(const Entry& entry, std::int64_t sign);

  std::map<std::string, Entry, std::less<>> entries_;
  FiguresByName queues_;
  FiguresByName local_queues_;
  std::int64_t unready_ = 0;
  Names changed_queues_;
  Names changed_local_queues_;
};

}  // namespace kueuec::controller
