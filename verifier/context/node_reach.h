#pragma once

// Which of the input's nodes a pod may run on.

#include <span>
#include <string_view>

#include "compiler/policy/policy.h"
#include "compiler/table/table.h"

namespace kueuec::verifier {

inline constexpr std::string_view how_to_give_nodes =
    "the input has no nodes; add `kubectl get nodes -o yaml`, or a `nodes` block in a .kq file";

/// Whether a pod can run on a pool, size aside, once admission has given it a flavor's labels and
/// tolerations.
bool may_run_on(const NodePool& pool, const Table::Flavor& flavor, const NodeConstraints& pod);

/// What no node advertises is taken to be a token, which quota counts and nodes do not.
bool is_advertised(std::span<const NodePool> pools, std::string_view resource);

}  // namespace kueuec::verifier
