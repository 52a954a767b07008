#pragma once

// What Slurm's `sacct --parsable2` prints, as a history. docs/reference/histories.md has the mapping.

#include <string_view>

#include "simulator/load.h"

namespace kueuec::simulator {

/// Whether `sacct` printed it, even if with options that make it useless.
bool is_slurm_history(std::string_view text);

void read_slurm_history(const Sources& sources, FileId file, HistoryBuilder& history,
                        Diagnostics& diagnostics);

/// Gives a job from Slurm the queue and the nodes that its account, partition and type of GPU have in a
/// policy. Any other job is left as it is.
void bind_slurm_job(Workload& workload, const Policy& policy);

}  // namespace kueuec::simulator
