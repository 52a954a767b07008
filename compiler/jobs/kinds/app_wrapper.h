#pragma once

#include <vector>

#include "compiler/jobs/pod_sets.h"

namespace kueuec {

/// Those of one of an AppWrapper's components, without its `podSetInfos`.
std::vector<FoundPodSet> find_component_pod_sets(const Field& component);

}  // namespace kueuec
