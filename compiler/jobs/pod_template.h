#pragma once

#include "compiler/base/field.h"
#include "compiler/policy/workload.h"

namespace kueuec {

/// Reads the `spec` of a pod, or of a pod template.
PodTemplate read_pod_spec(const Field& spec);

Value write_pod_spec(const PodTemplate& pod);

/// Why what the pod asks for is not known, or nothing.
std::string find_unmodelled(const Value& pod_spec);

}  // namespace kueuec
