#pragma once

#include <span>
#include <vector>

#include "compiler/base/field.h"

namespace kueuec {

/// Those of a Configuration's `featureGates` that can make Kueue decide otherwise than we do, each as a
/// clause. It warns of them.
std::vector<Reference> read_unmodelled_gates(const Field& field);

/// The reverse. Null if none of the clauses is about a gate.
Value write_feature_gates(std::span<const Reference> unmodelled);

}  // namespace kueuec
