#pragma once

// An Outcome as a scenario's `expect` spells it.

#include <string>
#include <vector>

#include "compiler/base/field.h"
#include "runtime/scenario/cluster.h"

namespace kueuec {

Value write_outcome(const Outcome& outcome);

/// The ways in which what happened differs from an `expect`, as sentences. Reports an `expect` that is
/// malformed.
std::vector<std::string> compare_outcome(const Field& expect, const Outcome& outcome);

/// "queue `a`, 3 pods on `spot`"
std::string describe(const Admission& admission);

}  // namespace kueuec
