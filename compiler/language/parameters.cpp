#include "compiler/language/parameters.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "compiler/language/fields.h"
#include "compiler/language/numbers.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

enum class Type : std::uint8_t {
  String,
  Name,
  Integer,
  Priority,
  Quantity,
  Duration,
  Percentage,
  Boolean,
  Condition,
  List,
  Record
};
constexpr auto spellings(Type) {
  return spelled_as("string", "name", "integer", "priority", "quantity", "duration", "percentage", "boolean",
                    "condition", "list", "record");
}

std::optional<Type> type_of(const ast::Parameter& parameter) {
  if (!parameter.type) return std::nullopt;
  const std::optional<Type> type = parse_spelling<Type>(parameter.type->value);
  if (!type) {
    fail(Code::UndefinedName, parameter.type->span, "there is no type " + ticked(parameter.type->value),
         suggest(parameter.type->value, spellings(Type{})));
  }
  return type;
}

Expression conform(Expression value, Type type) {
  const auto require = [&](bool holds, std::string_view wanted) {
    if (!holds) throw Mistake{wrong_type(value, wanted)};
  };
  const bool is_member = value.kind == Kind::Access || value.kind == Kind::Arithmetic;
  switch (type) {
    case Type::String: require(value.kind == Kind::String, "a string"); break;
    case Type::Name: require(is_name(value), "a name"); break;
    case Type::Integer: whole_number(value); break;
    case Type::Priority:
      if (!is_name(value)) whole_number(value);
      break;
    case Type::Quantity: return value.is_word("unlimited") ? value : as_quantity(std::move(value));
    case Type::Duration: return as_duration(std::move(value));
    case Type::Percentage: require(value.kind == Kind::Percentage, "a percentage"); break;
    case Type::Boolean: require(value.is_boolean(), "`true` or `false`"); break;
    case Type::Condition: require(value.is_boolean() || value.kind >= Kind::Access, "a condition"); break;
    case Type::List: require(value.kind == Kind::List || is_member, "a list"); break;
    case Type::Record: require(value.kind == Kind::Record || is_member, "a record"); break;
  }
  return value;
}

/// The type of a parameter that has only a default, as far as that says how to read a setting.
std::optional<Type> type_like(const Expression& value) {
  if (value.is_boolean()) return Type::Boolean;
  switch (value.kind) {
    case Kind::String: return Type::String;
    case Kind::Word: return value.is_word("unlimited") ? Type::Quantity : Type::Name;
    case Kind::Percentage: return Type::Percentage;
    case Kind::List: return Type::List;
    case Kind::Number: return std::nullopt;
    default: return Type::Record;
  }
}

Expression read_setting(const Reference& setting, std::optional<Type> type) {
  if (type == Type::String || type == Type::Name) return {Kind::String, setting.span, setting.value};
  if (type == Type::Record)
    fail(Code::WrongType, setting.span, "a record cannot be set from outside",
         "set a key that chooses among records instead");
  if (type != Type::List) {
    Expression value = guess_value(setting.value, setting.span);
    if (type) return conform(std::move(value), *type);
    return value.is_word("unlimited") ? value : expect(value, Kind::Number, "a number");
  }
  Expression list{Kind::List, setting.span};
  for (const llvm::StringRef item : llvm::split(setting.value, ',')) {
    if (!item.trim().empty()) list.operands.push_back(guess_value(item.trim().str(), setting.span));
  }
  return list;
}

}  // namespace

Expression conform(Expression value, const ast::Parameter& parameter) {
  const std::optional<Type> type = type_of(parameter);
  try {
    return type ? conform(std::move(value), *type) : std::move(value);
  } catch (Mistake& mistake) {
    mistake.diagnostic->label(parameter.type->span, "the type is declared here");
    throw;
  }
}

Expression value_of_param(const ast::Parameter& parameter, std::optional<Expression> written,
                          const std::optional<Reference>& setting) {
  const std::optional<Type> type = type_of(parameter);
  if (written) written = conform(std::move(*written), parameter);
  if (setting)
    return read_setting(*setting, written && !type ? type_like(*written) : type.value_or(Type::String));
  if (!written) {
    fail(Code::MissingField, parameter.name.span,
         fmt::format("parameter `{}` has no value", parameter.name.value),
         fmt::format("give it with `--set {}=VALUE`", parameter.name.value));
  }
  return std::move(*written);
}

}  // namespace kueuec::language
