#pragma once

#include <deque>

#include "verifier/search/dice.h"
#include "verifier/search/hunt.h"
#include "verifier/search/siege.h"

namespace kueuec::verifier {

/// Jobs to stand for a queue that has no samples: a small one, and one that needs a whole flavor.
std::vector<Job> typical_jobs(Rehearsal& rehearsal, QueueId queue);

/// A seeded search for a siege that starves one job.
class Besieger {
 public:
  /// The subject must be admissible.
  Besieger(Rehearsal& rehearsal, Job subject, Hunt::Jobs jobs, std::uint64_t seed = 1);

  /// Tries the plain ones, and then `mixtures` of several kinds of rival.
  std::optional<Lasso> search(std::size_t mixtures);

 private:
  void add_rival(Job job);
  void make_up_rivals(QueueId queue);
  /// How many copies fit an empty cluster.
  std::size_t copies_to_fill(const Actor& actor) const;

  std::optional<Siege> find_one_kind();
  Siege mixture();

  Rehearsal& rehearsal_;
  const World& world_;
  const Table& table_;
  Dice dice_;
  Actor subject_;
  Hunt::Jobs jobs_;
  std::deque<Actor> rivals_;
};

}  // namespace kueuec::verifier
