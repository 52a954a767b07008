#pragma once

#include <cstdint>
#include <string>

namespace kueuec::testing {

/// A small policy in which queues contend: a cohort tree, limits, flavors, rules, nodes and samples.
struct GeneratedPolicy {
  std::string source;
  /// A Configuration in YAML, or nothing.
  std::string configuration;
  bool only_samples = false;
};

GeneratedPolicy generate_policy(std::uint64_t seed);

}  // namespace kueuec::testing
