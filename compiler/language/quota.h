#pragma once

#include <optional>
#include <vector>

#include "compiler/language/evaluator.h"

namespace kueuec::language {

/// A `quota` block, with its resources as they are written.
std::optional<FlavorQuota> read_quota(const ast::Quota& quota, const Evaluator& evaluator);

/// Adds flavors after those that the holder has, and derives its resource groups from them all: flavors that
/// share a resource form a group, and a flavor is padded with the resources of its group that it lacks.
void add_quotas(QuotaOwner& holder, std::vector<FlavorQuota> added, Budget& budget);

}  // namespace kueuec::language
