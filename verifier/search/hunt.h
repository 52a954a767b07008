#pragma once

#include <optional>
#include <unordered_map>

#include "verifier/search/plot.h"

namespace kueuec::verifier {

/// A seeded search, among a few queues, for a loop of preemptions or a broken guarantee.
///
/// It keeps each plot in which some job goes through a run of turns and evictions that none did before, and
/// varies those, the most eventful most.
class Hunt {
 public:
  enum class Jobs : std::uint8_t {
    Samples,
    /// Also any that proofs are about.
    OnePodSet,
    Any,
  };

  /// Any of these will do.
  struct Quarry {
    bool loop = false;
    std::vector<HolderId> cheated;
  };

  /// A queue that is listed twice gets twice the jobs.
  Hunt(Rehearsal& rehearsal, std::vector<QueueId> queues, Jobs jobs, Quarry quarry, std::uint64_t seed = 1);

  /// If it finds one within so many plots, it leaves it in the rehearsal.
  bool run(std::size_t plots);

 private:
  /// What happens within one step, to a job or among the queues.
  struct History {
    std::uint64_t digest = 0;
    /// How far its upsets are counted.
    int weight = 0;
    std::uint64_t last = 0;
    int length = 0;
    /// Preemptions, evictions and lost turns, which count double for a job that has a claim.
    int upsets = 0;
  };

  Plot next_plot(Playwright::Cast cast);
  /// Returns the script up to the step at which the plot seems to succeed, if it does.
  std::optional<Script> play();
  /// Returns whether the step seems to succeed, and whether it settles.
  std::pair<bool, bool> settle(DryRun& run);
  void note(History& history, std::uint64_t event, int upsets);
  bool is_caught();

  Rehearsal& rehearsal_;
  const World& world_;
  std::vector<QueueId> queues_;
  Jobs jobs_;
  Quarry quarry_;
  Dice dice_;
  Playwright playwright_;
  std::vector<Plot> openings_;
  std::shared_ptr<const Plot> plot_;
  /// A short plot for each history, and the histories by how many upsets they have.
  std::unordered_map<std::uint64_t, std::shared_ptr<const Plot>> kept_;
  std::vector<std::vector<std::uint64_t>> by_upsets_;
};

/// Hunts among a queue and the others that are likeliest to matter to it, with its share of a run's effort.
bool hunt_around(Rehearsal& rehearsal, QueueId queue, Hunt::Jobs jobs, Hunt::Quarry quarry);

}  // namespace kueuec::verifier
