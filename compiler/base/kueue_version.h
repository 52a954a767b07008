#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/spelling.h"

namespace kueuec {

/// A minor release of Kueue: what it accepts, and how it decides.
enum class KueueVersion : std::uint8_t { V014, V015, V016, V017, V018, V019, V020 };
constexpr auto spellings(KueueVersion) {
  return spelled_as("0.14", "0.15", "0.16", "0.17", "0.18", "0.19", "0.20");
}

/// Also that of a stored file which names none.
inline constexpr KueueVersion default_kueue_version = KueueVersion::V019;

/// `0.20`, `v0.20` or `v0.20.1`.
std::optional<KueueVersion> parse_kueue_version(std::string_view text);

/// "Kueue 0.20". For 0.19, the very release that decisions were compared with.
std::string release_name(KueueVersion version);

// Where the scheduler of 0.20 decides otherwise.

/// A head whose victims an earlier head of the cycle has taken is nominated again, and not skipped.
constexpr bool renominates_on_overlap(KueueVersion version) { return version >= KueueVersion::V020; }
/// A preemptor stays first in its queue only until a turn in which it does not preempt.
constexpr bool unsticks_after_lost_turn(KueueVersion version) { return version >= KueueVersion::V020; }
constexpr bool victims_must_free_pods(KueueVersion version) { return version >= KueueVersion::V020; }
/// Workloads become inadmissible together even if their pod sets have other names.
constexpr bool ignores_pod_set_names(KueueVersion version) { return version >= KueueVersion::V020; }

}  // namespace kueuec
