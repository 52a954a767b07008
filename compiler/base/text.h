#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace kueuec {

/// `text` with control characters and invalid UTF-8 escaped, so that it cannot steer a terminal or forge a
/// log line.
std::string printable(std::string_view text);

/// If `text` starts with a C1 control, a line separator or a mark of direction, adds it to `out` as `\uXXXX`
/// and returns its length.
std::size_t escape_unicode_control(std::string_view text, std::string& out);

/// The offset of the first byte that is not valid UTF-8, or `npos`.
std::size_t find_invalid_utf8(std::string_view text);

/// "did you mean `x`?" for the candidate that `typed` most looks like a slip for, or nothing.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> candidates);

/// "a, b and c". Past `limit` items, the rest are only counted.
std::string join_words(std::span<const std::string> items, std::string_view conjunction = "and",
                       std::size_t limit = 8);

/// "1 queue", "2 queues".
std::string count_of(std::size_t count, std::string_view noun);

/// `text` as a string of the policy language.
std::string in_quotes(std::string_view text);

/// `name` in backticks.
std::string ticked(std::string_view name);

/// Cut at the end of a character, and marked as cut.
std::string shortened(std::string_view message, std::size_t max_bytes);

}  // namespace kueuec
