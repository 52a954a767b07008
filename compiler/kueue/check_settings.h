#pragma once

// The objects that configure Kueue's own admission checks. Each reader gives the `spec` in the form of
// v1beta2.

#include "compiler/kueue/api_version.h"

namespace kueuec {

Value read_provisioning_config(const Field& spec, ApiVersion version);
Value read_multikueue_config(const Field& spec, ApiVersion version);
Value read_multikueue_cluster(const Field& spec, ApiVersion version);

}  // namespace kueuec
