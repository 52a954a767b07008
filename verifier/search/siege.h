#pragma once

// An endless stream of jobs, each of which ends, that may keep one job from ever ending.

#include <array>
#include <optional>
#include <vector>

#include "verifier/stage/dry_run.h"

namespace kueuec::verifier {

/// A fixed number of rivals, of which those that have run longest end, and are followed by others of their
/// kind. That is fair to all, and has finitely many states, so it comes round.
struct Siege {
  struct Rivals {
    const Actor* actor;
    /// How many arrive before the subject, and how many after it.
    std::array<std::size_t, 2> copies;
    /// They wait for the cluster to settle, instead of arriving with the subject or as others end.
    bool are_late = false;
  };

  const Actor* subject;
  std::vector<Rivals> rivals;
  /// How many end at a time.
  std::size_t batch = 1;
};

/// A script whose end can be repeated for ever.
struct Lasso {
  Script script;
  JobId starved;
  /// The first step that repeats. It is past the last if nothing more happens at all.
  std::size_t loop;
};

/// Nothing unless it comes round with the subject waiting.
std::optional<Lasso> lay_siege(Rehearsal& rehearsal, const Siege& siege);

/// Of the sieges like one that starves its subject, the smallest that it finds.
Lasso shrink_siege(Rehearsal& rehearsal, Siege siege);

}  // namespace kueuec::verifier
