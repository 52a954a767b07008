#pragma once

#include <optional>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/language/ast.h"

namespace kueuec::language {

/// A string, or a template if it has `${...}` in it, given its text with both quotes and where that is.
std::optional<ast::Expression> read_string(std::string_view literal, Span span, Diagnostics& diagnostics);

/// Whether a name can be written without quotes.
bool is_word(std::string_view name);

}  // namespace kueuec::language
