#pragma once

#include <span>

#include "compiler/language/evaluator.h"

namespace kueuec::language {

/// An `assert` or an `allow`.
struct WrittenClaim {
  const ast::Statement* statement;
  bool is_context = false;
};

/// Checks claims and adds them to the policy, which must have every object that they could name.
void read_claims(std::span<const WrittenClaim> claims, Policy& policy, const Evaluator& evaluator,
                 Budget& budget);

}  // namespace kueuec::language
