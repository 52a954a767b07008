// The room that a preemptor has made, in the names that outlive a table and a process.
#pragma once

#include "runtime/engine/state.h"

namespace kueuec::engine {

std::optional<Admission> promise_of(const State& state, WorkloadId workload);

/// Does nothing unless the workload waits in that queue, and the table would let it have that room.
void restore_promise(State& state, WorkloadId workload, const Admission& promise);

}  // namespace kueuec::engine
