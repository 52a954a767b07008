#pragma once

#include <functional>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"

namespace kueuec {

/// `read_json`, one value at a time, for a file whose values would not all fit in memory.
void for_each_json(const Sources& sources, FileId file, Diagnostics& diagnostics, ReadLimits limits,
                   const std::function<void(Value)>& visit);

}  // namespace kueuec
