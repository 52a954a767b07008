#pragma once

// What a Workload's queues ask of it, beyond what the engine decides.

#include <optional>
#include <string>
#include <vector>

#include "compiler/table/table.h"
#include "runtime/controller/api/workload_status.h"
#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// The checks that the flavors of an admission need, by name. Its queue must be in the table.
std::vector<std::string> checks_for(const Admission& admission, const Table& table);
/// The pod sets of a grant that are to be placed by topology, and are not yet. Its queue must be in the
/// table.
std::vector<std::string> unplaced_pod_sets(const Admission& grant, const Workload& workload,
                                           const Table& table);
/// Whether a pod set that is still to be placed has no flavor whose topology could take it. A table can cause
/// that.
bool has_lost_its_topology(const ObservedState& observed, const Table& table);
/// The checks that a waiting Workload will need whichever flavors it gets.
std::vector<std::string> checks_ahead(const Value& workload, const Table& table);

/// The eviction that follows if its LocalQueue or its ClusterQueue is stopped at least this firmly.
std::optional<Eviction> stop_of_queue(const ObservedState& observed, StopPolicy least, const Table& table);

}  // namespace kueuec::controller
