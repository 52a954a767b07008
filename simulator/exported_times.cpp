#include "simulator/exported_times.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace kueuec::simulator {

std::optional<std::int64_t> parse_exported_seconds(std::string_view text) {
  // The usual form is much quicker to read by itself.
  if (std::uint32_t seconds = 0; llvm::to_integer(text, seconds, 10)) return seconds;
  // A spreadsheet's `1.8E+03`. In a longer number, such as a date, it has lost digits.
  if (double seconds = 0; llvm::StringRef(text).contains_insensitive("e") && llvm::to_float(text, seconds) &&
                          seconds >= 0 && seconds < 1e7)
    return static_cast<std::int64_t>(seconds);
  // Two numbers with one colon could be hours and minutes, or minutes and seconds.
  static const llvm::Regex days_and_rest(
      "^(([0-9]{1,5})( days?,? ?|d ?|-))?(([0-9]+):([0-5][0-9]):([0-5][0-9][.0-9]*)|([0-9][0-9.a-z ]*))?$");
  llvm::SmallVector<llvm::StringRef, 9> parts;
  if (text.empty() || !days_and_rest.match(text, &parts) || (parts[3] == "-" && parts[5].empty()))
    return std::nullopt;
  std::string rest =
      parts[5].empty() ? parts[8].str() : llvm::join_items("", parts[5], "h", parts[6], "m", parts[7], "s");
  if (rest.find_first_not_of("0123456789.") == std::string::npos) {
    if (!rest.empty() && !parts[1].empty()) return std::nullopt;
    rest = "0" + rest + "s";
  }
  // A space may follow a unit, but not split a number.
  static const llvm::Regex split_number("[0-9.] +[0-9.]");
  if (split_number.match(rest)) return std::nullopt;
  std::erase(rest, ' ');
  const std::optional<Duration> time = Duration::parse(rest);
  std::int64_t days = 0;
  if (!time || (!parts[2].empty() && !llvm::to_integer(parts[2], days, 10))) return std::nullopt;
  return days * 24 * 3600 + time->nanos / Duration::nanos_per_second;
}

std::optional<Instant> parse_exported_time(std::string_view text) {
  if (const std::optional<Instant> standard = Instant::parse(text)) return standard;
  static const llvm::Regex shape(
      "^([0-9-]{10})[T ]([0-9]{2}:[0-9]{2})(:[0-9]{2}[.0-9]*)? ?(Z|UTC|([-+][0-9]{2}):?([0-9]{2})?)?$");
  llvm::SmallVector<llvm::StringRef, 7> parts;
  if (!shape.match(text, &parts)) return std::nullopt;
  const auto or_else = [](llvm::StringRef part, std::string_view otherwise) {
    return part.empty() ? otherwise : std::string_view(part);
  };
  return Instant::parse(fmt::format("{}T{}{}{}:{}", parts[1].str(), parts[2].str(), or_else(parts[3], ":00"),
                                    or_else(parts[5], "+00"), or_else(parts[6], "00")));
}

}  // namespace kueuec::simulator
