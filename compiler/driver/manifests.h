#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// The document itself or, if it is a List, the objects in it.
std::vector<const Value*> objects_in(const Value& document);

/// Adds to `policy` whatever a document says: a Kueue object, a Kubernetes object that admission looks at, a
/// queued job as a sample, or a List of those. Other documents are passed over. It does not `validate`.
void read_manifest(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics);

}  // namespace kueuec
