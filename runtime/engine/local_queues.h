#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runtime/engine/records.h"

namespace kueuec::engine {

/// A LocalQueue's past usage of each resource, in cores, bytes and devices.
using PastUsage = std::map<std::string, double, std::less<>>;

/// Where workloads are submitted, and where that leads under the current table.
struct LocalQueueState {
  std::string namespace_name;
  std::string name;
  PastUsage past_usage;
  std::optional<Instant> sampled_at;

  LocalQueueId declared = no_id<LocalQueueId>;
  /// Unset if the LocalQueue or its queue is missing, or the LocalQueue is stopped.
  QueueId queue = no_id<QueueId>;
  /// Whether the queue's selector matches the namespace.
  bool is_selected = false;
  /// `past_usage` as one weighted number.
  double score = 0;
};

class LocalQueueStates {
 public:
  LocalQueueStateId find_or_add(std::string_view namespace_name, std::string_view name, const Table& table);
  void rebind(const Table& table);
  /// Returns the LocalQueues whose queue has started or ceased to select the namespace.
  std::vector<LocalQueueStateId> set_namespace(std::string_view name, Labels labels, const Table& table);

  const LocalQueueState& operator[](LocalQueueStateId id) const { return local_queues_[id]; }
  IdRange<LocalQueueStateId> ids() const { return local_queues_.ids(); }

  void set_past_usage(LocalQueueStateId id, PastUsage usage, Instant as_of, const Table& table);
  /// Charges a part of a new reservation at once, so that a burst cannot outrun the sampling.
  void charge_entry(LocalQueueStateId id, const Shape& shape, const Table& table);
  /// Moves the past usage towards `current`, by as much as the time since the last sample calls for.
  void sample(LocalQueueStateId id, const Amounts& current, Instant now, const Table& table);

 private:
  void bind(LocalQueueState& local_queue, const Table& table) const;

  Store<LocalQueueStateId, LocalQueueState> local_queues_;
  /// By namespace, then by name.
  std::map<std::string, std::map<std::string, LocalQueueStateId, std::less<>>, std::less<>> ids_;
  std::map<std::string, Labels, std::less<>> namespaces_;
};

}  // namespace kueuec::engine
