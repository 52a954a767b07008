#include "compiler/base/yaml_scalar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

constexpr auto true_words = std::to_array<std::string_view>(
    {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"});
constexpr auto false_words = std::to_array<std::string_view>(
    {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"});
constexpr auto null_words = std::to_array<std::string_view>({"", "~", "null", "Null", "NULL"});

std::optional<Value::Number> resolve_number(std::string text) {
  if (text.starts_with('_') || text.find_first_not_of("0123456789abcdefABCDEFxXoO_.+-") != std::string::npos)
    return std::nullopt;
  std::erase(text, '_');
  const std::string_view digits = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  if (std::int64_t integer = 0; !llvm::StringRef(digits).getAsInteger(0, integer))
    return Value::Number{std::to_string(integer)};

  double real = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), real);
  if (error != std::errc() || end != digits.end() || !std::isfinite(real)) return std::nullopt;
  // A whole number reaches the API server without a point or an exponent.
  const bool whole = std::trunc(real) == real && std::abs(real) < 1e21;
  return Value::Number{whole ? fmt::format("{:.0f}", real) : fmt::format("{}", real)};
}

}  // namespace

Value resolve_plain_scalar(std::string text) {
  if (std::ranges::contains(null_words, text)) return {};
  if (std::ranges::contains(true_words, text)) return true;
  if (std::ranges::contains(false_words, text)) return false;
  if (std::optional<Value::Number> number = resolve_number(text)) return std::move(*number);
  return {std::move(text)};
}

}  // namespace kueuec
