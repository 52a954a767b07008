#include "compiler/base/quantity.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include <fmt/format.h>
#include <llvm/ADT/APInt.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

constexpr Int128 nanos_per_unit = 1'000'000'000;
constexpr Int128 nanos_per_milli = 1'000'000;
constexpr Int128 max_nanos = Int128{std::numeric_limits<std::int64_t>::max()} * nanos_per_unit;

constexpr std::array<std::string_view, 10> decimal_suffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

// Wide enough for the longest number that `parse` takes, times its largest scale.
constexpr unsigned wide_bits = 1024;
constexpr std::size_t max_digits = 100;
constexpr int max_exponent = 150;

struct Scale {
  int power_of_ten = 0;
  unsigned power_of_two = 0;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (const auto* it = std::ranges::find(decimal_suffixes, suffix); it != decimal_suffixes.end()) {
    return Scale{.power_of_ten = 3 * static_cast<int>(it - decimal_suffixes.begin()) - 9};
  }
  if (const auto* it = std::ranges::find(binary_suffixes, suffix); it != binary_suffixes.end()) {
    return Scale{.power_of_two = 10 * static_cast<unsigned>(it - binary_suffixes.begin())};
  }
  if (suffix.front() != 'e' && suffix.front() != 'E') return std::nullopt;
  suffix.remove_prefix(1);
  if (suffix.starts_with('+') && !suffix.starts_with("+-")) suffix.remove_prefix(1);
  int exponent = 0;
  const auto [end, error] = std::from_chars(suffix.begin(), suffix.end(), exponent);
  if (error != std::errc() || end != suffix.end()) return std::nullopt;
  return Scale{.power_of_ten = std::clamp(exponent, -max_exponent, max_exponent)};
}

llvm::APInt widen(Int128 magnitude) {
  const std::array words = {static_cast<std::uint64_t>(magnitude),
                            static_cast<std::uint64_t>(magnitude >> 64)};
  return {wide_bits, words};
}

/// `number` times ten to the `exponent`, rounded up and capped.
Int128 scale_and_narrow(llvm::APInt number, int exponent) {
  llvm::APInt power(wide_bits, 1);
  for (int i = 0; i < std::abs(exponent); ++i) power *= 10;
  number =
      exponent >= 0 ? number * power : llvm::APIntOps::RoundingUDiv(number, power, llvm::APInt::Rounding::UP);
  if (number.ugt(widen(max_nanos))) return max_nanos;
  return Int128{number.extractBitsAsZExtValue(64, 64)} << 64 | number.extractBitsAsZExtValue(64, 0);
}

Int128 digits_to_nanos(std::string_view digits, int power_of_ten, unsigned power_of_two) {
  // Nearly every real quantity is small enough to need no wide arithmetic.
  if (digits.size() <= 9 && power_of_ten >= 0 && power_of_ten <= 9) {
    Int128 nanos = 0;
    for (const char digit : digits) nanos = nanos * 10 + (digit - '0');
    for (int i = 0; i < power_of_ten; ++i) nanos *= 10;
    return nanos << power_of_two;
  }
  return scale_and_narrow(llvm::APInt(wide_bits, digits, 10).shl(power_of_two), power_of_ten);
}

Int128 magnitude(Int128 number) { return number < 0 ? -number : number; }

Int128 nanos_per(std::string_view resource) {
  return resource == cpu_resource ? nanos_per_milli : nanos_per_unit;
}

template <std::size_t Count>
std::string with_largest_suffix(Int128 number, int base,
                                const std::array<std::string_view, Count>& suffixes) {
  std::size_t suffix = 0;
  for (; number % base == 0 && suffix + 1 < Count; ++suffix) number /= base;
  return to_string(number).append(suffixes[suffix]);
}

}  // namespace

Quantity Quantity::whole(std::int64_t value) { return from_nanos(value * nanos_per_unit); }

Quantity Quantity::from_nanos(Int128 nanos, bool binary) {
  Quantity quantity;
  quantity.nanos_ = std::clamp(nanos, -max_nanos, max_nanos);
  quantity.binary_ = binary;
  return quantity;
}

Quantity Quantity::from_amount(Amount amount, std::string_view resource) {
  if (amount.is_unlimited()) return unlimited();
  return from_nanos(std::min(amount.units(), max_nanos) * nanos_per(resource), is_byte_resource(resource));
}

Quantity Quantity::unlimited() { return from_nanos(max_nanos); }

std::optional<Quantity> Quantity::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  std::string digits;
  const auto take_digits = [&] {
    const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    digits += text.substr(0, count);
    text.remove_prefix(count);
    return static_cast<int>(count);
  };
  take_digits();
  int places = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    places = take_digits();
  }
  const std::optional<Scale> scale = parse_suffix(text);
  if (digits.empty() || digits.size() > max_digits || !scale) return std::nullopt;

  const Int128 nanos = digits_to_nanos(digits, scale->power_of_ten + 9 - places, scale->power_of_two);
  return from_nanos(negative ? -nanos : nanos, scale->power_of_two > 0);
}

double Quantity::approximate() const {
  // Scaled from the canonical spelling, as Kubernetes does, so that shares which tie in Kueue tie here.
  Int128 digits = nanos_;
  double scale = 1e-9;
  for (const double next : {1e-6, 1e-3, 1.0}) {
    if (digits % 1000 != 0) break;
    digits /= 1000;
    scale = next;
  }
  return static_cast<double>(digits) * scale;
}

Amount Quantity::as_request(std::string_view resource) const {
  if (nanos_ <= 0) return {};
  const Int128 unit = nanos_per(resource);
  return std::min(Amount((nanos_ + unit - 1) / unit), Amount::largest_request());
}

Amount Quantity::as_quota(std::string_view resource) const {
  const Int128 units_per_whole = nanos_per_unit / nanos_per(resource);
  const Int128 first_unlimited = Amount::largest_request().units() / units_per_whole * nanos_per_unit;
  return nanos_ >= first_unlimited ? Amount::unlimited() : as_request(resource);
}

std::string Quantity::str() const {
  if (nanos_ == 0) return "0";
  if (binary_ && nanos_ % (1024 * nanos_per_unit) == 0) {
    return with_largest_suffix(nanos_ / nanos_per_unit, 1024, binary_suffixes);
  }
  return with_largest_suffix(nanos_, 1000, decimal_suffixes);
}

Quantity operator+(Quantity a, Quantity b) {
  return Quantity::from_nanos(a.nanos_ + b.nanos_, a.is_zero() ? b.binary_ : a.binary_);
}

Quantity operator-(Quantity a, Quantity b) { return a + Quantity::from_nanos(-b.nanos_, b.binary_); }

Quantity operator*(Quantity a, Quantity b) {
  const Int128 product = scale_and_narrow(widen(magnitude(a.nanos_)) * widen(magnitude(b.nanos_)), -9);
  return Quantity::from_nanos(a.is_negative() == b.is_negative() ? product : -product,
                              a.binary_ || b.binary_);
}

std::string show_amount(Amount amount, std::string_view resource) {
  if (amount.is_unlimited()) return "unlimited";
  const Int128 units = amount.units();
  if (resource == cpu_resource) return units % 1000 == 0 ? to_string(units / 1000) : to_string(units) + "m";
  constexpr Int128 mebibyte = Int128{1} << 20;
  // Nobody counts devices or pods in `Mi` or `G`.
  if (resource == "pods" || resource.ends_with("/gpu") || resource.ends_with("/tpu")) return to_string(units);
  if (units != 0 && units % mebibyte == 0) return with_largest_suffix(units, 1024, binary_suffixes);
  if (units >= 1'000'000 && amount < Amount::largest_request())
    return Quantity::from_nanos(units * nanos_per_unit).str();
  return to_string(units);
}

std::string describe_amount(Amount amount, std::string_view resource) {
  constexpr Int128 mebibyte = Int128{1} << 20;
  std::string exact = show_amount(amount, resource);
  const Int128 units = amount.units();
  if (resource == cpu_resource && units > 1000 && units % 1000 != 0)
    return llvm::StringRef(fmt::format("{}.{:03}", to_string(units / 1000), static_cast<int>(units % 1000)))
        .rtrim('0')
        .str();
  if (constexpr std::size_t short_enough = 6; !is_byte_resource(resource) || exact.size() <= short_enough ||
                                              units < mebibyte || amount.is_unlimited())
    return exact;
  const Int128 unit = units >= 10'000 * mebibyte ? 1024 * mebibyte : mebibyte;
  if (units % unit == 0) return exact;
  return (units % unit * 100 < unit ? "just over " : "over ") +
         show_amount(Amount(units / unit * unit), resource);
}

bool is_byte_resource(std::string_view resource) {
  return resource.ends_with("memory") || resource.ends_with("storage") || resource.starts_with("hugepages-");
}

}  // namespace kueuec
