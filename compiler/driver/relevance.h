#pragma once

// Telling from its text, without parsing it, whether a file can be part of a policy.

#include <string_view>

namespace kueuec {

bool mentions_kueue(std::string_view text);

/// What is read without any mention of Kueue: jobs for a default queue, nodes, and the like.
bool may_hold_cluster_objects(std::string_view text);
bool may_hold_queues_or_nodes(std::string_view text);

/// A small file is parsed in any case, so that a slip in it can be reported.
bool is_large_and_unrelated(std::string_view text);

}  // namespace kueuec
