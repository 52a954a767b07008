#pragma once

#include <deque>

#include "verifier/search/fuzzer.h"
#include "verifier/search/job_stream.h"
#include "verifier/search/random.h"

namespace kueuec::verifier {

/// Jobs to stand for a queue that has no samples: a small one, and one that needs a whole flavor.
std::vector<Job> typical_jobs(Simulator& simulator, QueueId queue);

/// A seeded search for a stream that starves one job.
class LassoSearch {
 public:
  /// The subject must be admissible.
  LassoSearch(Simulator& simulator, Job subject, Fuzzer::Jobs jobs, std::uint64_t seed = 1);

  /// Tries the plain ones, and then `mixtures` of several kinds of rival.
  std::optional<Lasso> search(std::size_t mixtures);

 private:
  void add_rival(Job job);
  void add_rival_that_never_fits();
  void make_up_rivals(QueueId queue);
  void gather_rivals();
  /// How many copies fit an empty cluster.
  std::size_t copies_to_fill(const PreparedJob& prepared) const;

  std::optional<JobStream> find_one_kind(Schedule schedule);
  JobStream mixture();

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  Random random_;
  PreparedJob subject_;
  Fuzzer::Jobs jobs_;
  std::deque<PreparedJob> rivals_;
};

}  // namespace kueuec::verifier
