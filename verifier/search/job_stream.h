#pragma once

// An endless stream of jobs, each of which ends, that may keep one job from ever ending.

#include <array>
#include <optional>
#include <vector>

#include "verifier/simulation/dry_run.h"

namespace kueuec::verifier {

/// A fixed number of rivals, of which those that have run longest end, and are followed by others of their
/// kind. That is fair to all, and has finitely many states, so it comes round.
struct JobStream {
  struct Rivals {
    const PreparedJob* prepared;
    /// How many arrive before the subject, and how many after it.
    std::array<std::size_t, 2> copies;
    /// They wait for the cluster to settle, instead of arriving with the subject or as others end.
    bool are_late = false;
  };

  const PreparedJob* subject;
  std::vector<Rivals> rivals;
  /// How many end at a time.
  std::size_t batch = 1;
  Schedule schedule;
};

/// A script whose end can be repeated for ever.
struct Lasso {
  Script script;
  JobId starved;
  /// The first step that repeats. It is past the last if nothing more happens at all.
  std::size_t loop;
};

/// Nothing unless it comes round with the subject waiting.
std::optional<Lasso> find_lasso(Simulator& simulator, const JobStream& stream);

/// Of the streams like one that starves its subject, the smallest that it finds.
Lasso shrink_stream(Simulator& simulator, JobStream stream);

}  // namespace kueuec::verifier
