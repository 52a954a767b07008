#pragma once

// What `kueuec init` writes. docs/start/start-from-a-cluster.md says how it decides.

#include <expected>
#include <string>
#include <vector>

#include "compiler/policy/policy.h"

namespace kueuec {

struct FirstPolicy {
  /// A formatted `.kq` file.
  std::string text;
  /// What was left out, and what to look into.
  std::vector<std::string> notes;
};

/// For the nodes of `cluster`, with a queue for each of `namespaces` or, without any, for each of the
/// cluster's that is not the system's.
std::expected<FirstPolicy, std::string> write_first_policy(const Policy& cluster,
                                                           std::vector<std::string> namespaces);

}  // namespace kueuec
