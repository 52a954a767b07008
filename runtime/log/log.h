#pragma once

// Lines on standard error. Whatever an object or a server says stays text on one line.

#include <cstdint>
#include <string_view>

#include <fmt/format.h>

#include "compiler/base/diagnostic.h"

namespace kueuec::log {

enum class Format : std::uint8_t { Text, Json };
constexpr auto spellings(Format) { return spelled_as("text", "json"); }

/// Before any other thread is started.
void set_format(Format format);

/// The object that a line is about.
struct About {
  std::string_view kind;
  std::string_view key;
};

void write(Level level, About about, std::string_view message);

template <class... Arguments>
void info(About about, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::Note, about, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  info(About(), format, std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void warning(About about, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::Warning, about, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void warning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  warning(About(), format, std::forward<Arguments>(arguments)...);
}

}  // namespace kueuec::log
