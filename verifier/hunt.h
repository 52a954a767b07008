#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "verifier/plot.h"

namespace kueuec::verifier {

/// A seeded search, among a few queues, for loops of preemptions and for broken guarantees.
///
/// It keeps each plot in which some job goes through a run of turns and evictions that none did before, and
/// varies those, the longest runs most. Every question goes on from where the last one stopped, so no answer
/// depends on the order of asking.
class Hunt {
 public:
  enum class Jobs : std::uint8_t {
    Samples,
    /// Also any that proofs are about.
    OnePodSet,
    Any,
  };

  Hunt(const World& world, std::vector<QueueId> queues, Jobs jobs, std::size_t budget,
       std::uint64_t seed = 1);

  // If it finds one, each leaves it in the rehearsal.
  bool find_loop(Rehearsal& rehearsal) { return find(no_id<HolderId>, rehearsal); }
  bool find_cheated(Rehearsal& rehearsal, HolderId owner) { return find(owner, rehearsal); }

 private:
  /// What happens within one step, to a job or among the queues.
  struct History {
    std::uint64_t digest = 0;
    std::uint64_t last = 0;
    int length = 0;
    /// Preemptions, evictions and lost turns count, and the more so for a job that has a claim.
    int upsets = 0;
  };

  bool find(HolderId goal, Rehearsal& rehearsal);
  void try_one_plot(Rehearsal& rehearsal);
  /// Returns the goals that the plot seems to meet, and how far it had got by then.
  std::map<HolderId, Script> play(const std::shared_ptr<const Plot>& plot, DryRun& run);
  bool settle(const std::shared_ptr<const Plot>& plot, DryRun& run, std::map<HolderId, Script>& met);
  void note(History& history, std::uint64_t event, int upsets, const std::shared_ptr<const Plot>& plot);

  const World& world_;
  std::vector<QueueId> queues_;
  Jobs jobs_;
  std::size_t budget_;
  std::mutex mutex_;
  std::size_t spent_ = 0;
  Dice dice_;
  Playwright playwright_;
  Playwright::Cast cast_ = Playwright::Cast::Samples;
  std::vector<Plot> openings_;
  /// A short plot for each history, and the histories by how many upsets they have.
  std::unordered_map<std::uint64_t, std::shared_ptr<const Plot>> kept_;
  std::vector<std::vector<std::uint64_t>> by_upsets_;
  /// By the owner that is cheated, or no owner for a loop.
  std::map<HolderId, Script> found_;
};

}  // namespace kueuec::verifier
