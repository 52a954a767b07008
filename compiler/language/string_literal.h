#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"

namespace kueuec::language {

/// What a string stands for, given its text with both quotes and where that is. Reports a bad escape.
std::optional<std::string> unquote(std::string_view literal, Span span, Diagnostics& diagnostics);

}  // namespace kueuec::language
