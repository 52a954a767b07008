#include "compiler/language/numbers.h"

#include <fmt/format.h>
#include <llvm/ADT/APInt.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

constexpr Int128 one = 1'000'000'000;
constexpr Int128 milli = one / 1000;
constexpr Int128 seconds_per_minute = 60;

struct Number {
  enum class Unit : std::uint8_t {
    Plain,
    Seconds,
    /// Minutes or millis.
    M,
    Percent,
  };

  Unit unit = Unit::Plain;
  /// Billionths of the unit.
  Int128 nanos = 0;
  bool is_binary = false;
};
using enum Number::Unit;

Number read(const Expression& value) {
  if (value.kind != Kind::Number && value.kind != Kind::Percentage)
    throw Mistake{wrong_type(value, "a number")};
  const std::string_view text = value.text;
  if (const std::optional<Quantity> quantity = Quantity::parse(text)) {
    if (text.ends_with('m'))
      return {M, Quantity::parse(text.substr(0, text.size() - 1)).value_or(Quantity()).nanos()};
    return {value.kind == Kind::Percentage ? Percent : Plain, quantity->nanos(), quantity->is_binary()};
  }
  if (const std::optional<Duration> duration = Duration::parse(text)) return {Seconds, duration->nanos};
  fail(Code::InvalidValue, value.span, ticked(text) + " is neither a quantity nor a duration");
}

std::string decimal(Int128 nanos) {
  const Int128 size = nanos < 0 ? -nanos : nanos;
  const std::string fraction = fmt::format(".{:09}", static_cast<std::int64_t>(size % one));
  return (nanos < 0 ? "-" : "") + to_string(size / one) +
         llvm::StringRef(fraction).rtrim('0').rtrim('.').str();
}

[[noreturn]] void fail_too_large(Span span) { fail(Code::LimitExceeded, span, "this number is too large"); }

Expression write(const Number& number, Span span) {
  const Int128 most = number.unit == Seconds ? Int128{INT64_MAX} : Quantity::unlimited().nanos();
  if (number.nanos >= most || number.nanos <= -most) fail_too_large(span);
  switch (number.unit) {
    case Seconds: return {Kind::Number, span, decimal(number.nanos) + 's'};
    case M: return {Kind::Number, span, decimal(number.nanos) + 'm'};
    case Percent: return {Kind::Percentage, span, decimal(number.nanos)};
    case Plain: break;
  }
  const bool has_suffix = number.is_binary && number.nanos != 0 && number.nanos % (1024 * one) == 0;
  return {Kind::Number, span,
          has_suffix ? Quantity::from_nanos(number.nanos, true).str() : decimal(number.nanos)};
}

/// Reads `m` as millis or as minutes, if the unit says which. Zero is a duration too.
Number convert(Number number, Number::Unit unit) {
  if (number.unit == M && unit == Plain) return {Plain, number.nanos / 1000};
  if (number.unit == M && unit == Seconds) return {Seconds, number.nanos * seconds_per_minute};
  if (number.unit == Plain && number.nanos == 0 && unit != Percent) return {unit};
  return number;
}

/// Gives two numbers one unit.
void align(Number& left, Number& right, Span span) {
  // A zero must not turn `10m` into a quantity.
  if (left.unit == Plain && left.nanos == 0) left = convert(left, right.unit);
  if (right.unit == Plain && right.nanos == 0) right = convert(right, left.unit);
  left = convert(left, right.unit);
  right = convert(right, left.unit);
  if (left.unit != right.unit)
    fail(Code::WrongType, span,
         "quantities, durations and percentages cannot be added to or compared with each other");
}

/// `value * factor / divisor`, rounded down to a multiple of `step`.
Int128 scale(Int128 value, Int128 factor, Int128 divisor, Int128 step, Span span) {
  constexpr unsigned bits = 256;
  const auto widen = [](Int128 narrow) {
    return llvm::APInt(128, {static_cast<std::uint64_t>(narrow), static_cast<std::uint64_t>(narrow >> 64)})
        .sext(bits);
  };
  const llvm::APInt result =
      llvm::APIntOps::RoundingSDiv(widen(value) * widen(factor), widen(divisor) * widen(step),
                                   llvm::APInt::Rounding::DOWN) *
      widen(step);
  if (!result.isSignedIntN(120)) fail_too_large(span);
  return static_cast<Int128>(static_cast<std::int64_t>(result.extractBitsAsZExtValue(64, 64))) *
             (Int128{1} << 64) +
         result.extractBitsAsZExtValue(64, 0);
}

/// A part of a whole number is whole, so that the parts of 8 devices never add up to 9.
Int128 step_for_parts(const Number& number) {
  if (number.unit == Percent) return 1;
  return number.nanos % one == 0 ? one : milli;
}

Number multiply(Number left, Number right, Span span) {
  if (left.unit == Percent || (left.unit == Plain && right.unit != Percent)) std::swap(left, right);
  if (right.unit == Percent) {
    left.nanos = scale(left.nanos, right.nanos, 100 * one, step_for_parts(left), span);
    return left;
  }
  if (right.unit != Plain)
    fail(Code::WrongType, span, "one side of `*` must be a plain number or a percentage");
  return {left.unit, scale(left.nanos, right.nanos, one, 1, span), left.is_binary || right.is_binary};
}

Number divide(Number left, Number right, Span span) {
  if (right.nanos == 0) fail(Code::InvalidValue, span, "this divides by zero");
  if (right.unit == Plain)
    return {left.unit, scale(left.nanos, one, right.nanos, step_for_parts(left), span),
            left.is_binary && !right.is_binary};
  align(left, right, span);
  if (right.nanos == 0) fail_too_large(span);
  return {Plain, scale(left.nanos, one, right.nanos, one, span)};
}

}  // namespace

Expression calculate(const Expression& left, char sign, const Expression& right, Span span) {
  Number a = read(left);
  Number b = read(right);
  if (sign == '*') return write(multiply(a, b, span), span);
  if (sign == '/') return write(divide(a, b, span), span);
  align(a, b, span);
  return write({a.unit, sign == '+' ? a.nanos + b.nanos : a.nanos - b.nanos, a.is_binary || b.is_binary},
               span);
}

std::strong_ordering order_of(const Expression& left, const Expression& right, Span span) {
  Number a = read(left);
  Number b = read(right);
  align(a, b, span);
  return a.nanos <=> b.nanos;
}

std::int64_t whole_number(const Expression& value) {
  std::int64_t number = 0;
  if (value.kind != Kind::Number || !llvm::to_integer(value.text, number, 10))
    throw Mistake{wrong_type(value, "a whole number")};
  return number;
}

Expression as_quantity(Expression value) {
  const Number number = read(expect(value, Kind::Number, "a quantity"));
  if (number.unit == Seconds) throw Mistake{wrong_type(value, "a quantity")};
  return number.unit == M ? write(convert(number, Plain), value.span) : std::move(value);
}

Expression as_duration(Expression value) {
  const Number number = convert(read(expect(value, Kind::Number, "a duration")), Seconds);
  if (number.unit != Seconds) throw Mistake{wrong_type(value, "a duration")};
  return value.text.ends_with('m') ? write(number, value.span) : std::move(value);
}

}  // namespace kueuec::language
