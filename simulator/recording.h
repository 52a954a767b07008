#pragma once

// What `kueuec record` writes: a dump in JSON Lines, with one Workload that has ended on each line.

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/time.h"
#include "compiler/base/value.h"

namespace kueuec::simulator {

/// How each line begins.
inline constexpr std::string_view recorded_line_start =
    R"({"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload","metadata":{)";

/// When a Workload that ran finished, was deactivated or was deleted. Nothing if it still runs or never did.
/// `gone` is when it was found to exist no more, if it was.
std::optional<Instant> end_of_run(const Value& workload, std::optional<Instant> gone);

/// With its line end. It is made anew from what a simulation reads, so it has no image, command, environment,
/// volume, annotation or message. The error says why it could not be read back.
std::expected<std::string, std::string> recorded_line(const Value& workload, Instant ended);

/// Whether this last line, which has no line end, is one that a recorder did not finish writing.
bool is_cut_short(std::string_view line);

/// Visits each document. A last line that is cut short is left out, with a warning.
void read_recording(const Sources& sources, FileId file, Diagnostics& diagnostics,
                    const std::function<void(Value)>& visit);

}  // namespace kueuec::simulator
