#pragma once

#include "compiler/base/value.h"

namespace kueuec {

/// The owner reference that says `controller: true`, or null.
const Value& controller_of(const Value& object);

}  // namespace kueuec
