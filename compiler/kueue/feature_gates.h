#pragma once

#include <span>

#include "compiler/base/field.h"
#include "compiler/policy/policy.h"

namespace kueuec {

std::map<std::string, Spanned<bool>> read_feature_gates(const Field& field, VersionRange& range);

/// Turns each of its `gates` that makes this Kueue decide otherwise than we do into a clause of `unmodelled`,
/// and warns of it.
void judge_feature_gates(Configuration& configuration, KueueVersion version, Diagnostics& diagnostics);

/// The reverse. Null if none of the clauses is about a gate.
Value write_feature_gates(std::span<const Reference> unmodelled);

}  // namespace kueuec
