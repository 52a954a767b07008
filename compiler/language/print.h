#pragma once

// Parts of a policy, as the language writes them.

#include <string>
#include <string_view>

#include "compiler/policy/policy.h"

namespace kueuec {

/// In quotes if it needs them.
std::string print_name(std::string_view name);
/// What follows `namespaces =`.
std::string print_selector(const Selector& selector);

std::string print_rule(const PreemptionRule& rule);
std::string print_rule(const Rule& rule);

/// An `extend queue` statement that gives a queue of this name the same rules.
std::string print_rules(const Queue& queue);

}  // namespace kueuec
