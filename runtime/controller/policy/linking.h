#pragma once

// The table that runs.

#include <expected>
#include <memory>
#include <string>

#include "runtime/controller/policy/assembly.h"

namespace kueuec::controller {

struct PolicyInForce {
  std::shared_ptr<const Policy> policy;
  std::shared_ptr<const Table> table;
};

using LoadedTable = std::shared_ptr<const Compiled>;

/// The error says why the bytes are refused. If there is a `version`, the table must be for that.
std::expected<LoadedTable, std::string> load_table(std::string_view bytes,
                                                   std::optional<KueueVersion> version = {});

/// A compiled file's own table, with what only the cluster knows: further LocalQueues and priority classes,
/// and which queues are stopped or have an inactive check. Without a file, it is that of the cluster's
/// objects.
PolicyInForce link_table(PolicyInputs inputs);

}  // namespace kueuec::controller
