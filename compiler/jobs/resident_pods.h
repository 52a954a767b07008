#pragma once

// Pods that stay on their nodes, and that Kueue does not manage.

#include <span>

#include "compiler/jobs/job_documents.h"

namespace kueuec {

bool is_daemon_set(const Value& manifest);

/// Takes out of each node what the DaemonSets and the bound pods among `documents` hold of it. Returns
/// whether they hold anything. The policy must be normalized.
bool hold_room_for_residents(std::span<const JobDocuments::Job> documents, Policy& policy,
                             Diagnostics& diagnostics);

}  // namespace kueuec
