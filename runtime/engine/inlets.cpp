#include "runtime/engine/inlets.h"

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

double score_of(const Inlet& inlet, const Table& table) {
  if (!table.usage_accounting || !is_set(inlet.route)) return 0;
  const Quantity weight = table.routes[inlet.route].weight;
  if (weight.is_zero()) return std::numeric_limits<double>::infinity();
  double score = 0;
  for (const auto& [resource, usage] : inlet.past_usage) {
    const auto factor = table.usage_accounting->weights.find(resource);
    score += usage * (factor == table.usage_accounting->weights.end() ? 1 : factor->second);
  }
  return score / weight.approximate();
}

}  // namespace

InletId Inlets::find_or_add(std::string_view namespace_name, std::string_view name, const Table& table) {
  auto in_namespace = ids_.find(namespace_name);
  if (in_namespace == ids_.end()) in_namespace = ids_.try_emplace(std::string(namespace_name)).first;
  if (const auto known = in_namespace->second.find(name); known != in_namespace->second.end())
    return known->second;
  const InletId id = inlets_.add({std::string(namespace_name), std::string(name)});
  in_namespace->second.emplace(name, id);
  bind(inlets_[id], table);
  return id;
}

void Inlets::bind(Inlet& inlet, const Table& table) const {
  inlet.route = table.find_route(inlet.namespace_name, inlet.name);
  inlet.queue = table.open_queue(inlet.route);
  const auto known = namespaces_.find(inlet.namespace_name);
  Labels labels = known != namespaces_.end() ? known->second : Labels();
  labels.insert_or_assign(std::string(namespace_name_label), inlet.namespace_name);
  inlet.is_selected = is_set(inlet.queue) && table.queues[inlet.queue].selects(labels);
  inlet.score = score_of(inlet, table);
}

void Inlets::rebind(const Table& table) {
  for (Inlet& inlet : inlets_) bind(inlet, table);
}

std::vector<InletId> Inlets::set_namespace(std::string_view name, Labels labels, const Table& table) {
  namespaces_.insert_or_assign(std::string(name), std::move(labels));
  std::vector<InletId> changed;
  const auto in_namespace = ids_.find(name);
  if (in_namespace == ids_.end()) return changed;
  for (const auto& [local_queue, id] : in_namespace->second) {
    Inlet& inlet = inlets_[id];
    const bool was_selected = inlet.is_selected;
    bind(inlet, table);
    if (inlet.is_selected != was_selected) changed.push_back(id);
  }
  return changed;
}

void Inlets::set_past_usage(InletId id, PastUsage usage, Instant as_of, const Table& table) {
  Inlet& inlet = inlets_[id];
  inlet.past_usage = std::move(usage);
  inlet.sampled_at = as_of;
  inlet.score = score_of(inlet, table);
}

void Inlets::charge_entry(InletId id, const Shape& shape, const Table& table) {
  Inlet& inlet = inlets_[id];
  const double part = decay(table.usage_accounting->sampling_interval.seconds(), *table.usage_accounting);
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index) {
    for (const auto& [resource, per_pod] : shape.pod_sets[index].requests) {
      inlet.past_usage[resource] +=
          truncated(part * in_whole_units(per_pod.times(shape.unreclaimed_count(index)), resource));
    }
  }
  inlet.score = score_of(inlet, table);
}

void Inlets::sample(InletId id, const Amounts& current, Instant now, const Table& table) {
  const Inlet& inlet = inlets_[id];
  const std::int64_t elapsed =
      std::max<std::int64_t>(now.unix_seconds - inlet.sampled_at.value_or(now).unix_seconds, 0);
  const double part = decay(static_cast<double>(elapsed), *table.usage_accounting);
  PastUsage usage;
  for (const auto& [resource, past] : inlet.past_usage) usage[resource] = truncated((1 - part) * past);
  for (const auto& [resource, amount] : current)
    usage[resource] += truncated(part * in_whole_units(amount, resource));
  set_past_usage(id, std::move(usage), now, table);
}

}  // namespace kueuec::engine
