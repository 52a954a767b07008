#include "compiler/language/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "compiler/language/bounds.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

std::string describe(const Expression& expression) {
  switch (expression.kind) {
    case Kind::Word: return (expression.is_boolean() ? "" : "the name ") + ticked(expression.text);
    case Kind::String: return "a string";
    case Kind::Number: return ticked(expression.text);
    case Kind::Percentage: return "a percentage";
    case Kind::List: return "a list";
    case Kind::Record: return "a record";
    case Kind::Access: return "the member " + ticked(expression.names.back().value);
    case Kind::Arithmetic: return "a sum of members";
    default: return "a condition";
  }
}

std::string print(const ast::Name& name) { return name.is_quoted ? in_quotes(name.value) : name.value; }

}  // namespace

Expression guess_value(std::string text, Span span) {
  const llvm::StringRef digits = llvm::StringRef(text).drop_front(text.starts_with('-') ? 1 : 0);
  Kind kind = text == "true" || text == "false" || text == "unlimited" ? Kind::Word : Kind::String;
  if (!digits.empty() && llvm::isDigit(digits.front()) && text.size() <= max_token_bytes) {
    if (Quantity::parse(text) || Duration::parse(text)) kind = Kind::Number;
    if (digits.ends_with('%') && digits.find_first_not_of("0123456789.") == digits.size() - 1) {
      text.pop_back();
      kind = Kind::Percentage;
    }
  }
  return {kind, span, std::move(text)};
}

std::size_t elements_in(const Expression& expression) {
  std::size_t size = 1 + size_of(expression.text);
  for (const ast::Name& name : expression.names) size += 1 + size_of(name.value);
  for (const Expression& operand : expression.operands) size += elements_in(operand);
  return size;
}

std::size_t depth_of(const Expression& expression) {
  std::size_t depth = 0;
  for (const Expression& operand : expression.operands) depth = std::max(depth, depth_of(operand) + 1);
  return depth;
}

std::string print(const Expression& value) {
  std::vector<std::string> parts;
  parts.reserve(value.operands.size());
  for (const Expression& operand : value.operands) parts.push_back(print(operand));
  const auto joined_by = [&](std::string_view sign) {
    return fmt::format("({})", fmt::join(parts, fmt::format(" {} ", sign)));
  };
  switch (value.kind) {
    case Kind::String: return in_quotes(value.text);
    case Kind::Percentage: return value.text + '%';
    case Kind::List: return fmt::format("[{}]", fmt::join(parts, ", "));
    case Kind::Record:
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i].insert(0, print(value.names[i]) + ": ");
      return fmt::format("{{ {} }}", fmt::join(parts, ", "));
    case Kind::Access:
      for (const ast::Name& member : value.names) parts.push_back(print(member));
      return fmt::to_string(fmt::join(parts, "."));
    case Kind::Not: return "not " + parts.front();
    case Kind::Comparison: return joined_by(spell(value.comparison));
    case Kind::In: return joined_by("in");
    case Kind::And: return joined_by("and");
    case Kind::Or: return joined_by("or");
    case Kind::Arithmetic: return joined_by("+");
    default: return value.text;
  }
}

std::string print_briefly(const Expression& value) {
  constexpr std::size_t longest = 48;
  std::string text = print(value);
  if (text.size() <= longest) return text;
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

Diagnostic wrong_type(const Expression& expression, std::string_view wanted) {
  return {Code::WrongType,
          fmt::format("expected {}, found {}", wanted, describe(expression)),
          {{expression.span}}};
}

void fail(Code code, Span span, std::string message, std::string help) {
  throw Mistake{Diagnostic{code, std::move(message), {{span}}, std::move(help)}};
}

const Expression& expect(const Expression& value, Kind kind, std::string_view wanted) {
  if (value.kind != kind) throw Mistake{wrong_type(value, wanted)};
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): a copy could be a whole table.
}

}  // namespace kueuec::language
