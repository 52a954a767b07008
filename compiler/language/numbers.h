#pragma once

// Arithmetic. A result is text again, so that whoever uses it still decides whether `m` is minutes or millis.
// Each function throws a `Mistake`.

#include <compare>

#include "compiler/language/values.h"

namespace kueuec::language {

/// `sign` is one of `+`, `-`, `*` and `/`.
ast::Expression calculate(const ast::Expression& left, char sign, const ast::Expression& right, Span span);

/// Of two numbers, or two percentages.
std::strong_ordering order_of(const ast::Expression& left, const ast::Expression& right, Span span);

std::int64_t whole_number(const ast::Expression& value);

// These give the number a spelling that can be read in only one way.
ast::Expression as_quantity(ast::Expression value);
ast::Expression as_duration(ast::Expression value);

}  // namespace kueuec::language
