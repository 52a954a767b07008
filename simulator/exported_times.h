#pragma once

// Times and lengths as databases, pandas, Slurm and people write them.

#include <cstdint>
#include <optional>
#include <string_view>

#include "compiler/base/time.h"

namespace kueuec::simulator {

/// `5400`, `5400.0`, `1h30m`, `2d 3h`, `01:30:00`, `2-03:00:00` or `2 days 03:00:00`.
std::optional<std::int64_t> parse_exported_seconds(std::string_view text);

/// RFC 3339, or with a space for the `T`, without seconds, or with a zone like `+01`, `+0100` or ` UTC`. No
/// zone means UTC.
std::optional<Instant> parse_exported_time(std::string_view text);

}  // namespace kueuec::simulator
