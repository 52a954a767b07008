#pragma once

// What can be told of the queues as they stand.

#include <cstdint>
#include <string_view>

#include "runtime/controller/informers/informers.h"
#include "runtime/controller/scheduler/scheduler_cache.h"

namespace kueuec::controller {

struct View {
  SchedulerCache* scheduler;
  const Informers* informers;
};

struct Page {
  std::int64_t offset = 0;
  std::int64_t limit = 1000;
};

/// The items of Kueue's PendingWorkloadsSummary for a ClusterQueue, or only those of one of its LocalQueues.
Value::Array pending_workloads(const View& view, QueueId queue, LocalQueueId only, Page page);

/// What `kueuec status --format json` prints. docs/reference/visibility.md has its fields.
Value cluster_status(const View& view);

}  // namespace kueuec::controller
