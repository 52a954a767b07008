#pragma once

#include <cstdint>
#include <flat_set>
#include <map>
#include <set>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "runtime/engine/records.h"

namespace kueuec::engine {

/// The pending workloads of one queue. Each is ready to be tried, or inadmissible until something changes.
///
/// Workloads of one shape and LocalQueue are kept together, so that parking or waking them all is one step.
class WaitingLine {
 public:
  WaitingLine(const Records& records, const Shapes& shapes)
      : order_{&records}, shapes_(&shapes), fronts_(FrontOrder{order_}) {}

  /// It is inadmissible at once if its shape has failed since the last requeue.
  void add(WorkloadId workload);
  void add_ready(WorkloadId workload);
  void remove(WorkloadId workload);

  /// Makes a change to what orders a workload. It stays ready or inadmissible.
  void reorder(WorkloadId workload, llvm::function_ref<void()> change);

  void mark_inadmissible(WorkloadId workload);
  /// Makes every workload of a shape inadmissible, and those that arrive before the next requeue.
  void fail(ShapeId shape, bool with_synonyms);

  /// Readies the inadmissible workloads of each LocalQueue that `may_wake`.
  void requeue(llvm::function_ref<bool(LocalQueueStateId)> may_requeue);

  /// A workload that has preempted goes first until it leaves, so that the room it made is offered to it.
  void set_sticky(WorkloadId workload) { sticky_ = workload; }
  void unstick(WorkloadId workload) {
    if (sticky_ == workload) sticky_ = no_id<WorkloadId>;
  }
  bool is_sticky(WorkloadId workload) const { return sticky_ == workload; }
  /// With this on, `head` prefers the LocalQueue with the least usage.
  void set_orders_by_usage(bool on);

  bool has_ready() const { return !fronts_.empty(); }
  bool has_anything_to_requeue() const { return !with_inadmissible_.empty() || !failed_.empty(); }
  bool is_ready(WorkloadId workload) const;
  /// The next to be tried. There must be a ready one.
  WorkloadId head(llvm::function_ref<double(LocalQueueStateId)> usage_of) const;
  void for_each(llvm::function_ref<void(WorkloadId, bool is_ready)> visit) const;
  std::uint64_t digest() const;

 private:
  struct QueueEntry {
    Instant queued;
    std::int64_t priority;
    WorkloadId workload;
  };
  struct Order {
    const Records* records;
    bool operator()(const QueueEntry& a, const QueueEntry& b) const;
  };
  using QueueEntries = std::set<QueueEntry, Order>;
  /// The first ready workload of a bucket. Its lane is its LocalQueue if usage counts, and otherwise the same
  /// for all.
  struct Front {
    LocalQueueStateId lane;
    QueueEntry entry;
  };
  struct FrontOrder {
    using is_transparent = void;

    Order order;
    bool operator()(const Front& a, const Front& b) const {
      return a.lane != b.lane ? a.lane < b.lane : order(a.entry, b.entry);
    }
    bool operator()(LocalQueueStateId lane, const Front& front) const { return lane < front.lane; }
  };
  using Fronts = std::set<Front, FrontOrder>;
  using Key = std::pair<ShapeId, LocalQueueStateId>;
  struct Bucket {
    QueueEntries ready;
    QueueEntries inadmissible;
    /// While it has ready workloads.
    Fronts::iterator front;
    /// The node of its last front, since a bucket that cannot start loses its front at each try.
    Fronts::node_type spare;
    /// In `with_inadmissible_`, while it is there.
    std::size_t position = 0;
  };
  using Buckets = std::map<Key, Bucket>;

  const Record& record(WorkloadId workload) const { return (*order_.records)[workload]; }
  QueueEntry ticket_of(WorkloadId workload) const;
  Key key_of(WorkloadId workload) const { return {record(workload).shape, record(workload).local_queue}; }
  Buckets::iterator bucket_of(WorkloadId workload);
  LocalQueueStateId lane_of(const Key& key) const {
    return orders_by_usage_ ? key.second : LocalQueueStateId{};
  }
  void list_front(Buckets::value_type& bucket);
  /// Makes a change to a bucket, and brings the indexes up to date with it.
  void edit(Buckets::iterator bucket, auto change);

  Order order_;
  const Shapes* shapes_;
  Buckets buckets_;
  Fronts fronts_;
  /// In no order.
  std::vector<Buckets::iterator> with_inadmissible_;
  /// By serial number, since an id may have passed to another shape by now.
  std::flat_set<std::uint64_t> failed_;
  WorkloadId sticky_ = no_id<WorkloadId>;
  bool orders_by_usage_ = false;
};

}  // namespace kueuec::engine
