#include "simulator/run_times.h"

#include <ranges>

namespace kueuec::simulator {

RunTimes::RunTimes(const Load& history, const Policy& policy) {
  Store<KindId, std::string> queues;
  for (const Workload& kind : history.kinds) {
    const Workload bound = bind(kind, policy);
    const LocalQueue* route = bound.local_queue ? find_named(policy.local_queues, bound.local_queue->value,
                                                             bound.meta.namespace_name)
                                                : nullptr;
    queues.add(route != nullptr ? route->queue.value : bound.queue.value_or(Reference()).value);
  }
  for (const Arrival& job : history.arrivals) {
    by_queue_[""].push_back(job.seconds);
    if (!queues[job.kind].empty()) by_queue_[queues[job.kind]].push_back(job.seconds);
  }
  for (std::vector<std::int64_t>& lengths : std::views::values(by_queue_)) std::ranges::sort(lengths);
}

std::optional<std::int64_t> RunTimes::typical(const std::string& queue, std::int64_t elapsed) const {
  for (const std::string& name : {queue, std::string()}) {
    const auto lengths = by_queue_.find(name);
    if (lengths == by_queue_.end()) continue;
    const std::span longer(std::ranges::upper_bound(lengths->second, elapsed), lengths->second.end());
    if (!longer.empty()) return longer[longer.size() / 2];
  }
  return std::nullopt;
}

}  // namespace kueuec::simulator
