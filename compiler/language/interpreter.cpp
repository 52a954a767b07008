#include "compiler/language/interpreter.h"

#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringMap.h>

#include "compiler/base/text.h"
#include "compiler/language/functions.h"
#include "compiler/language/numbers.h"
#include "compiler/language/parameters.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

std::string guess_variable(std::string_view name, const Scope& scope) {
  constexpr std::size_t most = 1000;
  std::vector<std::string_view> names;
  const auto add = [&](const Scope& each) {
    names.append_range(each.variables | std::views::keys | std::views::take(most));
  };
  for (const Scope* each = &scope; each != nullptr; each = each->parent) {
    add(*each);
    for (const Scope* imported : each->imports) add(*imported);
  }
  return did_you_mean(name, names);
}

[[noreturn]] void fail_undefined(const Expression& word, Scope& scope) {
  const std::string before_dash = word.text.substr(0, word.text.find('-'));
  std::string help = guess_variable(word.text, scope);
  if (Interpreter::find({before_dash, word.span}, scope) != nullptr) help = "a minus needs spaces around it";
  if (help.empty())
    help = fmt::format(R"(define it with `let` or `param`, or write a string: `"{}"`)", word.text);
  fail(Code::UndefinedName, scope.place(word.span), "there is no value " + ticked(word.text),
       std::move(help));
}

bool is_numeric(const Expression& value) {
  return value.kind == Kind::Number || value.kind == Kind::Percentage;
}
/// Whether only elaboration can know it.
bool is_deferred(const Expression& value) {
  return value.kind == Kind::Access || value.kind == Kind::Arithmetic;
}

bool is_equal(const Expression& left, const Expression& right, Span span) {
  if (is_numeric(left)) return order_of(left, right, span) == 0;
  if (!is_name(left)) throw Mistake{wrong_type(left, "a number, a string or a name")};
  if (!is_name(right)) throw Mistake{wrong_type(right, "a string or a name")};
  return left.text == right.text;
}

/// Null if it has none. Databases and spreadsheets put a header in capitals.
const Expression* find_member(const Expression& record, llvm::StringRef key) {
  auto found = std::ranges::find(record.names, std::string_view(key), &ast::Name::value);
  if (found == record.names.end()) found = std::ranges::find(record.names, key.upper(), &ast::Name::value);
  return found == record.names.end() ? nullptr : &record.operands[found - record.names.begin()];
}

bool is_in(const Expression& item, const Expression& collection, Span span) {
  if (collection.kind == Kind::Record) {
    if (!is_name(item)) throw Mistake{wrong_type(item, "a key")};
    return find_member(collection, item.text) != nullptr;
  }
  return std::ranges::any_of(expect(collection, Kind::List, "a list or a record").operands,
                             [&](const Expression& each) { return is_equal(item, each, span); });
}

/// The right one's entries win.
void merge(Expression& left, const Expression& right) {
  llvm::StringMap<std::size_t> places;
  for (std::size_t i = 0; i < left.names.size(); ++i) places[left.names[i].value] = i;
  for (std::size_t i = 0; i < right.names.size(); ++i) {
    if (const auto place = places.find(right.names[i].value); place != places.end()) {
      left.operands[place->second] = right.operands[i];
    } else {
      left.names.push_back(right.names[i]);
      left.operands.push_back(right.operands[i]);
    }
  }
}

Expression join(Expression left, const Expression& right) {
  if (is_deferred(left) || is_deferred(right)) {
    if (left.kind != Kind::Arithmetic) left = {Kind::Arithmetic, left.span, "", {std::move(left)}};
    left.operands.push_back(right);
  } else if (left.kind == Kind::String) {
    left.text += expect(right, Kind::String, "a string").text;
  } else if (left.kind == Kind::Record) {
    merge(left, expect(right, Kind::Record, "a record"));
  } else {
    expect(left, Kind::List, "a number, a string, a list or a record");
    left.operands.append_range(expect(right, Kind::List, "a list").operands);
  }
  return left;
}

}  // namespace

Interpreter::Level::Level(Interpreter& interpreter, Span span) : interpreter_(&interpreter) {
  if (interpreter.depth_ >= max_nesting)
    fail(Code::LimitExceeded, span,
         fmt::format("blocks, values and policies can nest {} deep in all", max_nesting));
  ++interpreter.depth_;
}

void Interpreter::spend(std::size_t elements, Span span) {
  if (!budget_->spend(elements, span)) throw Mistake();
}

Variable* Interpreter::find(const Reference& name, Scope& scope) {
  Scope* file = &scope;
  for (Scope* each = &scope; each != nullptr; each = each->parent) {
    if (const auto found = each->variables.find(name.value); found != each->variables.end())
      return &found->second;
    file = each;
  }
  Variable* imported = nullptr;
  for (Scope* other : file->imports) {
    const auto found = other->variables.find(name.value);
    if (found == other->variables.end()) continue;
    if (imported != nullptr) {
      throw Mistake{
          Diagnostic{Code::Conflict,
                     ticked(name.value) + " is imported from two files",
                     {{name.span}, {imported->span, "it could be this"}, {found->second.span, "or this"}}}};
    }
    imported = &found->second;
  }
  return imported;
}

const Expression& Interpreter::value_of(Variable& variable, std::string_view name, Span use) {
  using enum Variable::State;
  if (variable.state == Evaluated) return *variable.value;
  if (variable.state == Failed) throw Mistake();
  if (variable.state == BeingEvaluated)
    throw Mistake{Diagnostic{
        Code::Cycle, ticked(name) + " depends on itself", {{use}, {variable.span, "it is defined here"}}}};
  variable.state = BeingEvaluated;
  try {
    const ast::Parameter& definition = *variable.definition;
    std::optional<Expression> written;
    if (definition.value) written = evaluate(*definition.value, *variable.home);
    variable.own = value_of_param(definition, std::move(written), variable.setting);
    if (depth_of(variable.own) > max_depth)
      fail(Code::LimitExceeded, variable.span, fmt::format("a value can nest {} deep at most", max_depth));
  } catch (const Mistake&) {
    variable.state = Failed;
    throw;
  }
  variable.state = Evaluated;
  return *(variable.value = &variable.own);
}

Expression Interpreter::evaluate(const Expression& expression, Scope& scope) {
  return evaluate(expression, scope, Words::AreNames);
}

ast::Name Interpreter::evaluate(const ast::Name& name, Scope& scope) {
  if (!name.computed) {
    spend(size_of(name.value), name.span);
    return {{name.value, scope.place(name.span)}, name.is_quoted};
  }
  // `"${alias}"` stays the alias of a resource.
  Expression storage;
  const std::span<const Expression> pieces = name.computed->operands;
  const bool is_word =
      pieces.size() == 1 && refer(pieces.front(), scope, Words::AreMistakes, storage).kind == Kind::Word;
  return {{interpolate(*name.computed, scope).text, scope.place(name.span)}, !is_word};
}

bool Interpreter::decide(const Expression& condition, Scope& scope) {
  const Expression value = evaluate(condition, scope, Words::AreMistakes);
  if (!value.is_boolean()) throw Mistake{wrong_type(value, "`true` or `false`")};
  return value.is_word("true");
}

Expression Interpreter::evaluate(const Expression& expression, Scope& scope, Words words) {
  const Span span = scope.place(expression.span);
  const Level level(*this, span);
  spend(1 + size_of(expression.text), span);
  Expression result{expression.kind, span, expression.text};
  const std::span<const Expression> operands = expression.operands;
  switch (expression.kind) {
    case Kind::Word:
    case Kind::Path: {
      const Expression& value = refer(expression, scope, words, result);
      if (&value == &result) return result;
      spend(elements_in(value), span);
      Expression copy = value;
      copy.span.expansion = sources_->add_expansion({span, "it is used here"});
      return copy;
    }
    case Kind::Template: return interpolate(expression, scope);
    case Kind::Arithmetic: return calculate(expression, scope);
    case Kind::Comparison:
    case Kind::In: return test(expression, scope, words);
    case Kind::Not:
    case Kind::And:
    case Kind::Or: return connect(expression, scope, words);
    case Kind::Call: return call(expression, scope);
    case Kind::If:
      for (std::size_t i = 0; i + 1 < operands.size(); i += 2) {
        if (decide(operands[i], scope)) return evaluate(operands[i + 1], scope, words);
      }
      return evaluate(operands.back(), scope, words);
    case Kind::Comprehension:
      result.kind = Kind::List;
      iterate(expression.names, operands.subspan(1), scope,
              [&](Scope& turn) { result.operands.push_back(evaluate(operands.front(), turn)); });
      return result;
    default:
      result.operands.reserve(operands.size());
      for (const Expression& operand : operands) result.operands.push_back(evaluate(operand, scope));
      for (const ast::Name& key : expression.names) result.names.push_back(evaluate(key, scope));
      return result;
  }
}

const Expression& Interpreter::refer(const Expression& expression, Scope& scope, Words words,
                                     Expression& storage) {
  if (expression.kind == Kind::Path) return follow(expression, scope, words, storage);
  if (expression.kind != Kind::Word) return storage = evaluate(expression, scope, words);
  const Span span = scope.place(expression.span);
  if (Variable* variable = find({expression.text, span}, scope))
    return value_of(*variable, expression.text, span);
  if (words == Words::AreMistakes && !expression.is_boolean()) fail_undefined(expression, scope);
  return storage = {Kind::Word, span, expression.text};
}

const Expression& Interpreter::follow(const Expression& path, Scope& scope, Words words,
                                      Expression& storage) {
  const Level level(*this, path.span);
  const Expression& start = path.operands.front();
  Expression first;
  const Expression* value = &refer(start, scope, words, first);
  bool is_temporary = value == &first;
  if (is_temporary && start.kind == Kind::Word && !parse_spelling<RuleSubject>(start.text) &&
      !guess_variable(start.text, scope).empty() && !parse_spelling<FlavorMember>(path.operands[1].text))
    fail_undefined(start, scope);

  for (const Expression& step : std::span(path.operands).subspan(1)) {
    const Expression key = evaluate(step, scope, Words::AreMistakes);
    if (!is_name(*value) && value->kind != Kind::Access) {
      value = &select(*value, key);
      continue;
    }
    if (key.kind != Kind::Member && !is_name(key)) throw Mistake{wrong_type(key, "the name of a member")};
    if (value != &storage)
      storage = value->kind == Kind::Access ? *value : Expression{Kind::Access, {}, "", {*value}};
    storage.span = scope.place(path.span);
    storage.names.push_back({{key.text, key.span}, key.kind == Kind::String});
    value = &storage;
    is_temporary = false;
  }
  return is_temporary ? storage = *value : *value;
}

const Expression& Interpreter::select(const Expression& collection, const Expression& key) {
  if (collection.kind == Kind::List && key.kind != Kind::Member) {
    const std::int64_t index = whole_number(key);
    if (index >= 0 && index < std::ssize(collection.operands)) return collection.operands[index];
    fail(Code::InvalidValue, key.span,
         fmt::format("there is no item {} in a list of {}", index, collection.operands.size()),
         "the first is item 0");
  }
  if (collection.kind != Kind::Record)
    throw Mistake{wrong_type(collection, "a record").label(key.span, "to take this from")};
  spend(collection.names.size() / object_size, key.span);
  if (const Expression* member = find_member(collection, key.text)) return *member;
  const std::vector<std::string_view> keys(std::from_range,
                                           collection.names | std::views::transform(&ast::Name::value));
  throw Mistake{Diagnostic{Code::UnknownField,
                           "this record has no " + ticked(key.text),
                           {{key.span}, {collection.span, "it is written here"}},
                           did_you_mean(key.text, keys)}};
}

Expression Interpreter::interpolate(const Expression& pieces, Scope& scope) {
  Expression result{Kind::String, scope.place(pieces.span)};
  for (const Expression& piece : pieces.operands) {
    Expression storage;
    const Expression& value = refer(piece, scope, Words::AreMistakes, storage);
    if (!is_name(value) && !is_numeric(value))
      throw Mistake{
          wrong_type(value, "a string, a name or a number").label(scope.place(piece.span), "to put in here")};
    spend(1 + size_of(value.text), result.span);
    result.text += value.kind == Kind::Percentage ? print(value) : value.text;
  }
  return result;
}

Expression Interpreter::calculate(const Expression& chain, Scope& scope) {
  // The members of a flavor can be joined.
  const auto operand = [&](std::size_t index) {
    const bool may_be_member =
        chain.operands[index].kind == Kind::Path && chain.names[index == 0 ? 0 : index - 1].value == "+";
    return evaluate(chain.operands[index], scope, may_be_member ? Words::AreNames : Words::AreMistakes);
  };
  const Span span = scope.place(chain.span);
  Expression result = operand(0);
  for (std::size_t i = 1; i < chain.operands.size(); ++i) {
    const char sign = chain.names[i - 1].value.front();
    const Expression right = operand(i);
    spend(result.names.size() / object_size, span);
    result = sign == '+' && !is_numeric(result) ? join(std::move(result), right)
                                                : language::calculate(result, sign, right, span);
  }
  result.span = span;
  return result;
}

Expression Interpreter::test(const Expression& comparison, Scope& scope, Words words) {
  const Span span = scope.place(comparison.span);
  std::array<Expression, 2> storage;
  const Expression& left = refer(comparison.operands[0], scope, words, storage[0]);
  const Expression& right = refer(comparison.operands[1], scope, words, storage[1]);
  const auto is_open = [&](const Expression& side, std::size_t index) {
    return is_deferred(side) || (side.kind == Kind::Word && !side.is_boolean() && &side == &storage[index]);
  };
  const bool is_equality =
      comparison.comparison == Comparison::Equal || comparison.comparison == Comparison::NotEqual;
  // Only elaboration knows the value of a priority.
  const bool has_priority = comparison.kind == Kind::Comparison &&
                            (left.kind == Kind::Word || right.kind == Kind::Word) &&
                            (!is_equality || is_numeric(left) || is_numeric(right));
  if (words == Words::AreNames && (is_open(left, 0) || is_open(right, 1) || has_priority)) {
    spend(elements_in(left) + elements_in(right), span);
    return {comparison.kind, span, "", {left, right}, {}, comparison.comparison};
  }
  if (comparison.kind == Kind::In) {
    spend(right.operands.size() / object_size, span);
    return boolean(is_in(left, right, span), span);
  }
  return boolean(is_equality ? is_equal(left, right, span) == (comparison.comparison == Comparison::Equal)
                             : satisfies(order_of(left, right, span), comparison.comparison),
                 span);
}

Expression Interpreter::connect(const Expression& logic, Scope& scope, Words words) {
  Expression result{logic.kind, scope.place(logic.span)};
  for (const Expression& operand : logic.operands) {
    Expression value = evaluate(operand, scope, words);
    if (!value.is_boolean()) {
      if (words == Words::AreMistakes) throw Mistake{wrong_type(value, "`true` or `false`")};
      result.operands.push_back(std::move(value));
    } else if (logic.kind == Kind::Not) {
      return boolean(value.is_word("false"), result.span);
    } else if (value.is_word("true") == (logic.kind == Kind::Or)) {
      if (result.operands.empty()) return boolean(logic.kind == Kind::Or, result.span);
      // The tests before it are still to be checked.
      result.operands.push_back(std::move(value));
      break;
    }
  }
  return result.operands.empty() ? boolean(logic.kind == Kind::And, result.span) : std::move(result);
}

Expression Interpreter::call(const Expression& call, Scope& scope) {
  std::vector<Expression> storage(call.operands.size());
  Call made{evaluate(call.names.front(), scope), scope.place(call.span), {}, scope.file};
  for (std::size_t i = 0; i < storage.size(); ++i)
    made.arguments.push_back(&refer(call.operands[i], scope, Words::AreMistakes, storage[i]));
  return call_function(made, *tables_, *budget_);
}

void Interpreter::iterate(std::span<const ast::Name> variables, std::span<const Expression> operands,
                          Scope& scope, llvm::function_ref<void(Scope&)> visit) {
  Expression storage;
  const Expression& collection = refer(operands.front(), scope, Words::AreMistakes, storage);
  const bool has_keys = variables.size() == 2;
  if (collection.kind != Kind::List && (collection.kind != Kind::Record || !has_keys)) {
    throw Mistake{
        wrong_type(collection, "a list")
            .label(scope.place(variables.front().span), "to go through here")
            .with_help(collection.kind == Kind::Record ? "for a record, write `for KEY, VALUE in ...`" : "")};
  }
  for (std::size_t index = 0; index < collection.operands.size(); ++index) {
    Expression key{Kind::Number, scope.place(variables.front().span), std::to_string(index)};
    if (collection.kind == Kind::Record) {
      const ast::Name& name = collection.names[index];
      key = {name.is_quoted ? Kind::String : Kind::Word, name.span, name.value};
    }
    const Expression& item = collection.operands[index];
    const Expression& told = collection.kind == Kind::Record ? key : item;
    spend(object_size + elements_in(told) / object_size, key.span);
    const ast::Name& label = collection.kind == Kind::Record ? variables.front() : variables.back();
    Scope turn = scope.inner();
    turn.expansion = sources_->add_expansion(
        {scope.place(label.span), fmt::format("in the turn in which this is {}", print_briefly(told))});
    const auto bind = [&](const ast::Name& name, const Expression& value) {
      turn.variables[name.value] = {.span = name.span, .state = Variable::State::Evaluated, .value = &value};
    };
    if (has_keys) bind(variables.front(), key);
    bind(variables.back(), item);
    if (operands.size() == 1 || decide(operands.back(), turn)) visit(turn);
  }
}

}  // namespace kueuec::language
