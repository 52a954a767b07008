#pragma once

// What can be told of the queues as they stand.

#include <cstdint>
#include <string_view>

#include "runtime/controller/workloads/bookkeeper.h"
#include "runtime/controller/workloads/roster.h"

namespace kueuec::controller {

struct View {
  Bookkeeper* bookkeeper;
  const Roster* roster;
};

struct Page {
  std::int64_t offset = 0;
  std::int64_t limit = 1000;
};

/// The items of Kueue's PendingWorkloadsSummary for a ClusterQueue, or only those of one of its LocalQueues.
Value::Array pending_workloads(const View& view, QueueId queue, LocalQueueId only, Page page);

/// What `kueuec status --format json` prints. docs/visibility.md has its fields.
Value cluster_status(const View& view);

}  // namespace kueuec::controller
