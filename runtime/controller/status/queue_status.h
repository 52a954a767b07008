#pragma once

// The status of ClusterQueues, LocalQueues and Cohorts.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/controller/api/conditions.h"
#include "runtime/controller/informers/policy_informer.h"
#include "runtime/controller/scheduler/scheduler_cache.h"
#include "runtime/controller/status/workload_counts.h"

namespace kueuec::controller {

/// The `Active` condition of a LocalQueue.
StatusCondition activity_of(const Table::LocalQueue& local_queue, const Table& table);

/// Works out what there is to say of each queue.
class QueueStatusBuilder {
 public:
  QueueStatusBuilder(SchedulerCache& scheduler, const WorkloadCounts& counts, const PolicyInformer& source)
      : scheduler_(&scheduler), counts_(&counts), source_(&source) {}

  /// The scheduler cache has a new table.
  void follow_table();
  void note_sample(Instant now) { sampled_at_ = now; }

  const WorkloadCounts& counts() const { return *counts_; }
  /// Those that wait in its LocalQueues, apart from the stopped ones.
  std::int64_t pending_in(std::string_view queue) const;
  bool is_terminating(const std::string& queue) const;

  /// The status that an object should have. For a kind that has none of ours, it is the one that it has.
  Value status_of(const kube::Resource& kind, const Value& object, Instant now) const;

 private:
  const Table& table() const { return scheduler_->table(); }
  StatusCondition activity_of_queue(const Value& object) const;
  void describe_queue(const Value& object, Value& status, Instant now) const;
  void describe_local_queue(const Value& object, Value& status, Instant now) const;
  void describe_use(QueueId queue, const QueueCounts& counts, bool shows_borrowing, Value& status) const;
  void describe_share(QuotaNodeId quota_node, Value& status) const;

  SchedulerCache* scheduler_;
  const WorkloadCounts* counts_;
  const PolicyInformer* source_;
  /// The keys of the open LocalQueues that lead to each name.
  std::map<std::string, std::vector<std::string>, std::less<>> local_queues_;
  std::map<std::string, QuotaNodeId, std::less<>> cohorts_;
  std::optional<Instant> sampled_at_;
};

}  // namespace kueuec::controller
