#pragma once

#include <string>

#include "compiler/policy/policy.h"

namespace kueuec {

/// The `preempt` statement for a rule.
std::string print_rule(const PreemptionRule& rule);

/// An `extend queue` statement that gives a queue of this name the same preemption rules.
std::string print_rules(const Queue& queue);

}  // namespace kueuec
