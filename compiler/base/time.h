#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kueuec {

/// A point in time, at the one-second resolution of Kubernetes' timestamps.
struct Instant {
  std::int64_t unix_seconds = 0;

  /// Reads RFC 3339, dropping any fraction of a second.
  static std::optional<Instant> parse(std::string_view text);
  std::string str() const;

  Instant plus_seconds(std::int64_t seconds) const { return {unix_seconds + seconds}; }
  auto operator<=>(const Instant&) const = default;
};

struct Duration {
  std::int64_t nanos = 0;

  static constexpr std::int64_t nanos_per_second = 1'000'000'000;

  static Duration of_seconds(std::int64_t seconds) { return {seconds * nanos_per_second}; }
  /// Reads Go's spelling, such as `1h30m` or `250ms`.
  static std::optional<Duration> parse(std::string_view text);
  std::string str() const;

  double seconds() const { return static_cast<double>(nanos) / 1e9; }
  auto operator<=>(const Duration&) const = default;
};

}  // namespace kueuec
