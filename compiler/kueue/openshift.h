#pragma once

// The `Kueue` object, from which OpenShift's operator writes Kueue's Configuration.

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

bool is_openshift_settings(const Value& document);

/// Adds the Configuration that the operator would write.
void read_openshift_settings(const Value& document, Policy& policy, Diagnostics& diagnostics);

/// Once all manifests are read. If they have the Configuration that the operator did write, that one counts.
void prefer_written_configuration(Policy& policy);

}  // namespace kueuec
