#pragma once

// What `fix` prints.

#include <span>
#include <string>
#include <vector>

#include "reports/verdicts.h"
#include "verifier/fixes/plan.h"

namespace kueuec::reports {

struct ClusterPlan {
  /// Empty unless there can be several.
  std::string cluster;
  fixes::Plan plan;
};

/// One run of `fix`.
struct Mending {
  std::span<const ClusterPlan> plans;
  std::string diff;
  std::vector<std::string> files;
  bool accepts_trades = false;
  std::vector<std::string> notes;
};

/// What is mended and how, and what is left. It is without the diff.
std::string as_text(const Mending& mending, Length length);
std::string as_json(const Mending& mending);

}  // namespace kueuec::reports
