#pragma once

#include <set>

#include "compiler/driver/import_values.h"

namespace kueuec::importing {

/// The cohorts, queues and LocalQueues of a policy, as statements.
struct Queues {
  /// Of the standard library.
  std::set<std::string_view> modules;
  /// What several queues have in common.
  Lines policies;
  Lines trees;
  /// Those that their queue's block cannot say.
  Lines local_queues;
};

Queues import_queues(const Policy& policy, const Aliases& aliases, const Metadata& common);

}  // namespace kueuec::importing
