#pragma once

#include <algorithm>
#include <cassert>
#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace kueuec {

using Int128 = __int128;

std::string to_string(Int128 number);

/// How much of one resource, in the unit that quota counts: millicores for `cpu`, whole units otherwise.
///
/// Requests and quotas fit in 64 bits and sums are kept in 128, so usage is never wrapped or lost.
class Amount {
 public:
  constexpr Amount() = default;
  constexpr explicit Amount(Int128 units) : units_(units) {}

  static constexpr Amount unlimited() { return Amount(Int128{1} << 120); }
  /// The most that a workload can request, and the least quota that counts as unlimited.
  static constexpr Amount largest_request() { return Amount(std::numeric_limits<std::int64_t>::max()); }

  constexpr Int128 units() const { return units_; }
  constexpr bool is_unlimited() const { return *this == unlimited(); }
  constexpr bool is_zero() const { return units_ == 0; }
  constexpr bool is_positive() const { return units_ > 0; }
  constexpr Amount or_zero_if_negative() const { return units_ < 0 ? Amount() : *this; }

  /// The request of `count` pods that ask for this much each. Like Kueue's, it saturates.
  constexpr Amount times(std::int32_t count) const {
    return std::min(Amount(std::min(*this, largest_request()).units_ * count), largest_request());
  }

  friend constexpr Amount operator+(Amount a, Amount b) {
    return a.is_unlimited() || b.is_unlimited() ? unlimited() : Amount(a.units_ + b.units_);
  }
  /// Unlimited less anything finite is unlimited, and less itself is zero, as in Kueue.
  friend constexpr Amount operator-(Amount a, Amount b) {
    if (a.is_unlimited() && !b.is_unlimited()) return a;
    return Amount(a.units_ - b.units_);
  }
  constexpr Amount operator-() const {
    assert(!is_unlimited());
    return Amount(-units_);
  }
  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
  constexpr auto operator<=>(const Amount&) const = default;

 private:
  Int128 units_ = 0;
};

/// The one resource that is counted in thousandths.
inline constexpr std::string_view cpu_resource = "cpu";
/// The resource that admission itself charges, one for each pod.
inline constexpr std::string_view pods_resource = "pods";

}  // namespace kueuec
