#pragma once

// Mending all the findings of a policy together.

#include <expected>
#include <functional>
#include <string>
#include <vector>

#include "verifier/fixes/fix.h"
#include "verifier/fixes/side_effects.h"

namespace kueuec::fixes {

/// One finding, and the ways to mend it.
struct Advice {
  /// The first of the results that have its cause.
  verifier::Result result;
  std::size_t subjects = 1;
  /// The best first. None has edits.
  std::vector<verifier::Fix> fixes;
  /// Which of them is part of the plan.
  std::optional<std::size_t> taken;
};

struct Plan {
  /// In the order in which they were settled. Those that are left come last.
  std::vector<Advice> advice;
  std::vector<Change> changes;
  verifier::Report before;
  /// Of the whole policy, after all the changes.
  verifier::Report after;
  SideEffects side_effects;
  std::optional<Price> price;
};

struct PlanOptions {
  bool accepts_trades = false;
  /// Which fix to take, from 0, for each finding that has so many.
  std::optional<std::size_t> choice;
  /// May be null.
  const simulator::Load* history = nullptr;
  /// Gives changes back with whatever else their edits would change, or says why they cannot be made.
  std::function<std::expected<std::vector<Change>, std::string>(std::vector<Change>)> realize;
};

/// Takes fixes until none is left to take, so a plan for the result has no changes. The whole policy is
/// verified again after each round, and a fix that turns out to make anything worse is a trade.
Plan plan_fixes(const Policy& policy, verifier::Options options, const PlanOptions& plan_options);

}  // namespace kueuec::fixes
