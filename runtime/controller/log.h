#pragma once

// Lines on standard error. Whatever an object or a server says stays text on one line.

#include <string_view>

#include <fmt/format.h>

#include "compiler/base/diagnostic.h"

namespace kueuec::controller::log {

void write(Level level, std::string_view message);

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::Note, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void warning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::Warning, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace kueuec::controller::log
