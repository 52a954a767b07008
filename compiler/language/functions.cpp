#include "compiler/language/functions.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "compiler/language/fields.h"
#include "compiler/language/numbers.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

enum class Function : std::uint8_t { Table, Range, Len, Sum, Min, Max, Split };
constexpr auto spellings(Function) {
  return spelled_as("table", "range", "len", "sum", "min", "max", "split");
}

class Caller {
 public:
  Caller(const Call& call, Budget& budget) : call_(call), budget_(budget) {}

  Expression table(DataTables& tables) {
    takes(1, 1, "table(PATH)");
    const Expression& path = expect(argument(0), Kind::String, "the path of a file");
    const Expression& content = tables.read(call_.file, {path.text, path.span});
    spend(elements_in(content));
    return content;
  }

  Expression range() {
    takes(1, 2, "range([FIRST,] END)");
    const std::int64_t first = call_.arguments.size() == 2 ? whole_number(argument(0)) : 0;
    const std::int64_t end = std::max(whole_number(*call_.arguments.back()), first);
    spend(static_cast<std::size_t>(std::min<Int128>(Int128{end} - first, max_expansion + 1)));
    Expression list{Kind::List, call_.span};
    list.operands.reserve(end - first);
    for (std::int64_t number = first; number < end; ++number)
      list.operands.push_back({Kind::Number, call_.span, std::to_string(number)});
    return list;
  }

  Expression len() {
    takes(1, 1, "len(LIST)");
    if (argument(0).kind != Kind::Record) expect(argument(0), Kind::List, "a list or a record");
    return {Kind::Number, call_.span, std::to_string(argument(0).operands.size())};
  }

  Expression sum() {
    std::optional<Expression> total;
    for (const Expression* number : numbers())
      total = total ? calculate(*total, '+', *number, call_.span)
                    : calculate(*number, '*', {Kind::Number, {}, "1"}, call_.span);
    return total.value_or(Expression{Kind::Number, call_.span, "0"});
  }

  Expression extreme(Comparison better) {
    const std::vector<const Expression*> all = numbers();
    if (all.empty())
      fail(Code::InvalidValue, call_.span, ticked(call_.function.value) + " needs at least one number");
    const Expression* best = all.front();
    for (const Expression* number : all) {
      if (satisfies(order_of(*number, *best, call_.span), better)) best = number;
    }
    return {best->kind, call_.span, best->text};
  }

  Expression split() {
    takes(2, 2, "split(STRING, SEPARATOR)");
    const Expression& text = expect(argument(0), Kind::String, "a string");
    const Expression& separator = expect(argument(1), Kind::String, "a string");
    if (separator.text.empty()) fail(Code::InvalidValue, separator.span, "a separator cannot be empty");
    spend(text.text.size());
    Expression list{Kind::List, call_.span};
    for (const llvm::StringRef part : llvm::split(text.text, separator.text)) {
      if (!part.trim().empty()) list.operands.push_back({Kind::String, text.span, part.trim().str()});
    }
    return list;
  }

 private:
  const Expression& argument(std::size_t index) const { return *call_.arguments[index]; }

  void takes(std::size_t least, std::size_t most, std::string_view form) const {
    if (call_.arguments.size() < least || call_.arguments.size() > most) {
      fail(Code::WrongType, call_.span,
           fmt::format("`{}` does not take {}", call_.function.value,
                       count_of(call_.arguments.size(), "argument")),
           "write " + ticked(form));
    }
  }

  void spend(std::size_t elements) {
    if (!budget_.spend(elements, call_.span)) throw Mistake();
  }

  /// The arguments, or the items of the only one.
  std::vector<const Expression*> numbers() {
    if (call_.arguments.size() != 1 || argument(0).kind != Kind::List) return call_.arguments;
    spend(argument(0).operands.size());
    std::vector<const Expression*> items;
    for (const Expression& item : argument(0).operands) items.push_back(&item);
    return items;
  }

  const Call& call_;
  Budget& budget_;
};

}  // namespace

Expression call_function(const Call& call, DataTables& tables, Budget& budget) {
  const std::optional<Function> function = parse_spelling<Function>(call.function.value);
  if (!function) {
    fail(Code::UndefinedName, call.function.span, "there is no function " + ticked(call.function.value),
         suggest(call.function.value, spellings(Function{})));
  }
  Caller caller(call, budget);
  switch (*function) {
    case Function::Table: return caller.table(tables);
    case Function::Range: return caller.range();
    case Function::Len: return caller.len();
    case Function::Sum: return caller.sum();
    case Function::Min: return caller.extreme(Comparison::Less);
    case Function::Max: return caller.extreme(Comparison::Greater);
    case Function::Split: return caller.split();
  }
  std::unreachable();
}

}  // namespace kueuec::language
