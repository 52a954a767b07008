#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/amount.h"

namespace kueuec {

/// A Kubernetes quantity: an exact decimal with nine places, which remembers whether it was spelled in
/// powers of two. As in Kubernetes, further places round up and the magnitude stops at 2^63 - 1.
class Quantity {
 public:
  constexpr Quantity() = default;

  static Quantity whole(std::int64_t value);
  static Quantity from_nanos(Int128 nanos, bool binary = false);
  static Quantity from_amount(Amount amount, std::string_view resource);
  /// The largest quantity, which as a quota has no limit.
  static Quantity unlimited();
  static std::optional<Quantity> parse(std::string_view text);

  Int128 nanos() const { return nanos_; }
  bool is_binary() const { return binary_; }
  bool is_negative() const { return nanos_ < 0; }
  bool is_zero() const { return nanos_ == 0; }
  double approximate() const;

  /// Rounded up to the resource's unit. A negative request is zero, and a huge one saturates.
  Amount as_request(std::string_view resource) const;
  /// Rounded up to the resource's unit. What does not fit in 64 bits is unlimited.
  Amount as_quota(std::string_view resource) const;

  /// Kubernetes' canonical spelling.
  std::string str() const;

  friend Quantity operator+(Quantity a, Quantity b);
  friend Quantity operator-(Quantity a, Quantity b);
  friend Quantity operator*(Quantity a, Quantity b);
  friend bool operator==(Quantity a, Quantity b) { return a.nanos_ == b.nanos_; }
  friend std::strong_ordering operator<=>(Quantity a, Quantity b) { return a.nanos_ <=> b.nanos_; }

 private:
  Int128 nanos_ = 0;
  bool binary_ = false;
};

using ResourceList = std::map<std::string, Quantity, std::less<>>;

/// An amount as a person would write it: `1500m`, `2000`, `16Gi`, `unlimited`.
std::string show_amount(Amount amount, std::string_view resource);
/// For a sentence, in which a long number of bytes is rounded: "just over 192Mi".
std::string describe_amount(Amount amount, std::string_view resource);

/// Whether people count this resource in bytes.
bool is_byte_resource(std::string_view resource);

}  // namespace kueuec
