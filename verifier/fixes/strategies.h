#pragma once

#include <span>
#include <vector>

#include "verifier/fixes/operators.h"

namespace kueuec::fixes {

/// Operators that are applied together. The search then lets go of whatever is not needed, from the last.
struct Move {
  OperatorFactory factory;
  Selection selection;
};
using RepairStrategy = std::vector<Move>;

/// What is worth trying against a violation, the least intrusive first.
std::span<const RepairStrategy> strategies_for(const verifier::Result& result,
                                               const verifier::VerificationContext& context);

/// The policy of the standard library that is meant to cure violations of a check, if there is one.
std::string_view remedy_for(Check check);
/// That policy, for each tree of the event.
RepairOperators repair_operators_for(std::string_view remedy, const RepairScope& scope);

RepairOperators repair_operators_for(const RepairStrategy& strategy, const RepairScope& scope);

}  // namespace kueuec::fixes
