#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/policy/policy.h"
#include "verifier/smt/solver_cache.h"

namespace kueuec::verifier {

/// Identical pods, and the pools that they may run on.
struct PodGroup {
  std::int32_t count = 0;
  Amounts requests;
  /// In the order of the policy.
  std::vector<const NodePool*> pools;
};

/// How many of them their nodes hold when empty, up to `count`.
std::int64_t room_for(const PodGroup& group);

/// Whether all the pods can be on their nodes at once.
smt::Answer can_pack(std::span<const PodGroup> groups, smt::SolverCache& solver_cache);

}  // namespace kueuec::verifier
