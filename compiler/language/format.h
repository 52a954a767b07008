#pragma once

#include <optional>
#include <string>

#include "compiler/base/diagnostic.h"

namespace kueuec {

/// A `.kq` file in the one layout, which docs/reference/language.md describes. Nothing if it does not parse.
std::optional<std::string> format_file(const Sources& sources, FileId file, Diagnostics& diagnostics);

}  // namespace kueuec
