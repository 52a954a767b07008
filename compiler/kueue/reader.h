#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Whether the document is, or is evidently meant to be, an object of Kueue's API group.
bool is_kueue_object(const Value& document);

/// Adds a Kueue policy object of v1beta1 or v1beta2 to `policy`, refusing what its schema refuses.
void read_kueue_object(const Value& document, Policy& policy, Diagnostics& diagnostics);

}  // namespace kueuec
