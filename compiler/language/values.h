#pragma once

// Expressions that are written out, which is what expansion computes with.

#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/language/ast.h"

namespace kueuec::language {

/// What `FLAVOR.member` can name.
enum class FlavorMember : std::uint8_t { Labels, Taints, Tolerations };
constexpr auto spellings(FlavorMember) { return spelled_as("labels", "taints", "tolerations"); }

/// Whether the expression can stand where a name is expected.
inline bool is_name(const ast::Expression& expression) {
  return expression.kind == ast::Expression::Kind::Word || expression.kind == ast::Expression::Kind::String;
}

inline ast::Expression boolean(bool value, Span span) {
  return {ast::Expression::Kind::Word, span, value ? "true" : "false"};
}

/// What a cell of a table, or the text after `--set NAME=`, stands for: a number, a percentage, `true`,
/// `false` or `unlimited` if it looks like one, and otherwise a string.
ast::Expression guess_value(std::string text, Span span);

/// What a copy of it counts for in the budget.
std::size_t elements_in(const ast::Expression& expression);
std::size_t depth_of(const ast::Expression& expression);

/// Text that differs for values that differ.
std::string print(const ast::Expression& value);
/// The same, cut to a length that suits a label.
std::string print_briefly(const ast::Expression& value);

/// That the expression is not what is `wanted`, such as "a list of taints".
Diagnostic wrong_type(const ast::Expression& expression, std::string_view wanted);

/// Thrown to give up the statement that has a mistake, with what there is to report. There is nothing if it
/// only follows from an earlier one.
struct Mistake {
  std::optional<Diagnostic> diagnostic;
};

[[noreturn]] void fail(Code code, Span span, std::string message, std::string help = "");
/// Returns `value`, if it is of that kind.
const ast::Expression& expect(const ast::Expression& value, ast::Expression::Kind kind,
                              std::string_view wanted);

}  // namespace kueuec::language
