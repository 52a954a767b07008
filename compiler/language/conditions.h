#pragma once

#include <optional>

#include "compiler/base/condition.h"
#include "compiler/language/evaluator.h"

namespace kueuec::language {

/// The condition of a rule, with the value of each priority that it names.
std::optional<Condition> read_condition(const ast::Expression& expression, const Evaluator& evaluator);

}  // namespace kueuec::language
