#pragma once

#include <string>

#include "compiler/base/value.h"

namespace kueuec {

/// What an unquoted scalar means to `kubectl`, which follows YAML 1.1: `no` is false, `010` is 8 and `1e3` is
/// 1000.
Value resolve_plain_scalar(std::string text);

}  // namespace kueuec
