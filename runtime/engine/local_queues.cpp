#include "runtime/engine/local_queues.h"

#include <cmath>
#include <limits>

namespace kueuec::engine {
namespace {

/// How much of the way towards the present a usage moves in that time.
double decay(double seconds, const UsageAccounting& accounting) {
  return accounting.half_life.nanos == 0 ? 0 : 1 - std::pow(0.5, seconds / accounting.half_life.seconds());
}

double in_whole_units(Amount amount, std::string_view resource) {
  return static_cast<double>(amount.units()) / (resource == cpu_resource ? 1000 : 1);
}

/// Kueue keeps usage as quantities, which have nine decimals.
double truncated(double usage) { return std::trunc(usage * 1e9) / 1e9; }

double score_of(const LocalQueueState& local_queue, const Table& table) {
  if (!table.usage_accounting || !is_set(local_queue.declared)) return 0;
  const Quantity weight = table.local_queues[local_queue.declared].weight;
  if (weight.is_zero()) return std::numeric_limits<double>::infinity();
  double score = 0;
  for (const auto& [resource, usage] : local_queue.past_usage) {
    const auto factor = table.usage_accounting->weights.find(resource);
    score += usage * (factor == table.usage_accounting->weights.end() ? 1 : factor->second);
  }
  return score / weight.approximate();
}

}  // namespace

LocalQueueStateId LocalQueueStates::find_or_add(std::string_view namespace_name, std::string_view name,
                                                const Table& table) {
  auto in_namespace = ids_.find(namespace_name);
  if (in_namespace == ids_.end()) in_namespace = ids_.try_emplace(std::string(namespace_name)).first;
  if (const auto known = in_namespace->second.find(name); known != in_namespace->second.end())
    return known->second;
  const LocalQueueStateId id = local_queues_.add({std::string(namespace_name), std::string(name)});
  in_namespace->second.emplace(name, id);
  bind(local_queues_[id], table);
  return id;
}

void LocalQueueStates::bind(LocalQueueState& local_queue, const Table& table) const {
  local_queue.declared = table.find_local_queue(local_queue.namespace_name, local_queue.name);
  local_queue.queue = table.open_queue(local_queue.declared);
  const auto known = namespaces_.find(local_queue.namespace_name);
  Labels labels = known != namespaces_.end() ? known->second : Labels();
  labels.insert_or_assign(std::string(namespace_name_label), local_queue.namespace_name);
  local_queue.is_selected = is_set(local_queue.queue) && table.queues[local_queue.queue].selects(labels);
  local_queue.score = score_of(local_queue, table);
}

void LocalQueueStates::rebind(const Table& table) {
  for (LocalQueueState& local_queue : local_queues_) bind(local_queue, table);
}

std::vector<LocalQueueStateId> LocalQueueStates::set_namespace(std::string_view name, Labels labels,
                                                               const Table& table) {
  namespaces_.insert_or_assign(std::string(name), std::move(labels));
  std::vector<LocalQueueStateId> changed;
  const auto in_namespace = ids_.find(name);
  if (in_namespace == ids_.end()) return changed;
  for (const auto& [queue_name, id] : in_namespace->second) {
    LocalQueueState& local_queue = local_queues_[id];
    const bool was_selected = local_queue.is_selected;
    bind(local_queue, table);
    if (local_queue.is_selected != was_selected) changed.push_back(id);
  }
  return changed;
}

void LocalQueueStates::set_past_usage(LocalQueueStateId id, PastUsage usage, Instant as_of,
                                      const Table& table) {
  LocalQueueState& local_queue = local_queues_[id];
  local_queue.past_usage = std::move(usage);
  local_queue.sampled_at = as_of;
  local_queue.score = score_of(local_queue, table);
}

void LocalQueueStates::charge_entry(LocalQueueStateId id, const Shape& shape, const Table& table) {
  LocalQueueState& local_queue = local_queues_[id];
  const double part = decay(table.usage_accounting->sampling_interval.seconds(), *table.usage_accounting);
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index) {
    for (const auto& [resource, per_pod] : shape.pod_sets[index].requests) {
      local_queue.past_usage[resource] +=
          truncated(part * in_whole_units(per_pod.times(shape.unreclaimed_count(index)), resource));
    }
  }
  local_queue.score = score_of(local_queue, table);
}

void LocalQueueStates::sample(LocalQueueStateId id, const Amounts& current, Instant now, const Table& table) {
  const LocalQueueState& local_queue = local_queues_[id];
  const std::int64_t elapsed =
      std::max<std::int64_t>(now.unix_seconds - local_queue.sampled_at.value_or(now).unix_seconds, 0);
  const double part = decay(static_cast<double>(elapsed), *table.usage_accounting);
  PastUsage usage;
  for (const auto& [resource, past] : local_queue.past_usage) usage[resource] = truncated((1 - part) * past);
  for (const auto& [resource, amount] : current)
    usage[resource] += truncated(part * in_whole_units(amount, resource));
  set_past_usage(id, std::move(usage), now, table);
}

}  // namespace kueuec::engine
