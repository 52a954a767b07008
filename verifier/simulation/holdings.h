#pragma once

#include <map>

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// Only positive amounts.
std::map<FlavorResource, Amount> quota_held_by(const Table& table, const Admission& admission);

inline Amount nominal_quota(const Table& table, QueueId queue, FlavorResource flavor_resource) {
  return table.find_quota(table.queues[queue].quota_node, flavor_resource)->nominal.value;
}

}  // namespace kueuec::verifier
