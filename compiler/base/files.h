#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

namespace kueuec {

/// The largest input that is read.
inline constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

/// A whole file, or standard input for `-`, unpacked if it is gzipped. The error is the cause, without the
/// path.
std::expected<std::string, std::string> read_file(const std::string& path,
                                                  std::size_t max_bytes = max_file_bytes);

/// Replaces a file in one step, so that a failure leaves the old one whole. `-` is standard output.
std::expected<void, std::string> write_file(const std::string& path, std::string_view content);

}  // namespace kueuec
