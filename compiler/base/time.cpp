#include "compiler/base/time.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>

#include <fmt/format.h>

#include "compiler/base/quantity.h"

namespace kueuec {
namespace {

struct Unit {
  std::string_view suffix;
  std::int64_t nanos;
};

constexpr std::int64_t second = 1'000'000'000;
constexpr auto units = std::to_array<Unit>({{"h", 3600 * second},
                                            {"m", 60 * second},
                                            {"s", second},
                                            {"ms", 1'000'000},
                                            {"us", 1000},
                                            {"\u00b5s", 1000},
                                            {"\u03bcs", 1000},
                                            {"ns", 1}});

constexpr std::string_view decimal_digits = "0123456789";

/// Whether `text` starts with `pattern`, in which `0` stands for any digit.
bool has_shape(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::ranges::equal(text.substr(0, pattern.size()), pattern,
                            [](char c, char p) { return p == '0' ? decimal_digits.contains(c) : c == p; });
}

int number_at(std::string_view text, std::size_t offset, std::size_t length) {
  int number = 0;
  for (const char digit : text.substr(offset, length)) number = number * 10 + (digit - '0');
  return number;
}

std::optional<int> parse_utc_offset(std::string_view zone) {
  if (zone == "Z") return 0;
  if (zone.size() != 6 || !(has_shape(zone, "+00:00") || has_shape(zone, "-00:00"))) return std::nullopt;
  return (zone.front() == '-' ? -1 : 1) * (number_at(zone, 1, 2) * 3600 + number_at(zone, 4, 2) * 60);
}

}  // namespace

std::optional<Instant> Instant::parse(std::string_view text) {
  constexpr std::string_view date_and_time = "0000-00-00T00:00:00";
  if (!has_shape(text, date_and_time)) return std::nullopt;
  std::string_view zone = text.substr(date_and_time.size());
  if (has_shape(zone, ".0"))
    zone.remove_prefix(std::min(zone.find_first_not_of(decimal_digits, 1), zone.size()));

  const auto date = std::chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  const int hour = number_at(text, 11, 2);
  const int minute = number_at(text, 14, 2);
  const int seconds = number_at(text, 17, 2);
  const std::optional<int> offset = parse_utc_offset(zone);
  if (!date.ok() || hour > 23 || minute > 59 || seconds > 59 || !offset) return std::nullopt;
  const std::chrono::sys_seconds midnight = std::chrono::sys_days(date);
  return Instant{midnight.time_since_epoch().count()}.plus_seconds(hour * 3600 + minute * 60 + seconds -
                                                                   *offset);
}

std::string Instant::str() const {
  const std::chrono::sys_seconds time{std::chrono::seconds(unix_seconds)};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

std::optional<Duration> Duration::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration{};
  if (text.empty()) return std::nullopt;

  constexpr std::string_view number_characters = "0123456789.";
  Int128 total = 0;
  while (!text.empty()) {
    const std::string_view number = text.substr(0, text.find_first_not_of(number_characters));
    text.remove_prefix(number.size());
    const std::string_view suffix = text.substr(0, text.find_first_of(number_characters));
    text.remove_prefix(suffix.size());

    const std::optional<Quantity> count = Quantity::parse(number);
    const auto* unit = std::ranges::find(units, suffix, &Unit::suffix);
    if (!count || unit == units.end()) return std::nullopt;
    total += (*count * Quantity::from_nanos(unit->nanos)).nanos();
    if (total > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  }
  return Duration{static_cast<std::int64_t>(negative ? -total : total)};
}

std::string Duration::str() const {
  if (nanos == 0) return "0s";
  std::string text = nanos < 0 ? "-" : "";
  std::int64_t rest = std::abs(nanos);
  for (const Unit& unit : units) {
    if (rest >= unit.nanos) text += fmt::format("{}{}", rest / unit.nanos, unit.suffix);
    rest %= unit.nanos;
  }
  return text;
}

}  // namespace kueuec
