#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Adds to `policy` whatever a document says: a Kueue object, a Kubernetes object that admission looks at, a
/// queued job as a sample, or a List of those. Other documents are passed over. It does not `validate`.
void read_manifest(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics);

}  // namespace kueuec
