#pragma once

#include <span>
#include <vector>

#include "compiler/driver/origins.h"

namespace kueuec {

/// What each patch that may be for `object` sets, in the shape of that object, and the last one first. An
/// overlay may have changed its name from `written_name`.
std::vector<Value> parts_set_by(std::span<const Patch> patches, const Value& object,
                                std::string_view written_name);

}  // namespace kueuec
