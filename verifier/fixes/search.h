#pragma once

#include <optional>
#include <vector>

#include "verifier/fixes/trials.h"

namespace kueuec::fixes {

struct Remedy {
  std::vector<Change> changes;
  /// The subjects that are proved after them, on the whole policy. The first is always among them.
  Mended mended;
  SideEffects side_effects;
};

struct Outcome {
  std::optional<Remedy> remedy;
  /// Whether the budget ended the search while there was more to try.
  bool was_cut_short = false;
};

/// Looks for the least change that mends some violations with one cause, and loses nothing that was proved.
/// It leaves `reserve` of the budget for later searches, unless that would waste a change that it has proved.
Outcome search(const verifier::World& world, Subjects subjects, Trials& trials, Effort reserve);

}  // namespace kueuec::fixes
