#pragma once

#include <optional>

#include "compiler/base/condition.h"
#include "compiler/language/evaluator.h"

namespace kueuec::language {

/// The condition of a rule, with the value of each priority that it names. `preempt` is read as `protect` is.
std::optional<Condition> read_condition(const ast::Expression& expression, Verb verb,
                                        const Evaluator& evaluator);

}  // namespace kueuec::language
