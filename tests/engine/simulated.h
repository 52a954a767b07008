#pragma once

#include <string_view>
#include <vector>

#include "simulator/runner.h"
#include "tests/engine/test_cluster.h"

namespace kueuec::testing {

/// A copy of the policy's workload of that name. Times are in seconds.
struct Submission {
  std::string_view workload;
  std::int64_t at = 0;
  std::int64_t length = 0;
};

/// What became of some jobs on the simulator's clock. The policy is as for `build`.
class Simulated {
 public:
  Simulated(std::string_view policy, std::vector<Submission> jobs, simulator::Delays delays = {},
            std::string_view objects = "");

  /// Of the copies of one workload.
  const simulator::JobCounts& operator[](std::string_view workload) const;
  std::int64_t longest_wait(std::string_view workload) const { return (*this)[workload].percentile(100); }
  const simulator::Usage& gpus(std::string_view queue, std::string_view flavor = "f") const;
  const simulator::JobCounts& all() const { return all_; }
  const simulator::RunRecords& records() const { return records_; }

 private:
  simulator::KindId kind_of(std::string_view workload) const;

  Built built_;
  simulator::RunRecords records_;
  simulator::JobCounts all_;
};

}  // namespace kueuec::testing
