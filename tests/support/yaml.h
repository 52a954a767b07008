#pragma once

#include <string_view>

#include "compiler/base/value.h"

namespace kueuec::testing {

/// The only document of a YAML text, which must be valid.
Value yaml(std::string_view text);

}  // namespace kueuec::testing
