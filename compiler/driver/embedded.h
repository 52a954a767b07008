#pragma once

// What Kueue has inside a document that is not Kueue's.

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Reads each Configuration that `document` holds as a string, as a ConfigMap or a Helm chart's values do.
/// Reads the Kueue objects in a ConfigMap or a ManifestWork. Warns of those in any other document: whether
/// and where that is ever applied is up to another tool.
void read_embedded(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics);

}  // namespace kueuec
