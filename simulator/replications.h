#pragma once

// One load, run many times with small perturbations, so that a figure comes with its noise.

#include <functional>

#include "compiler/base/spelling.h"
#include "simulator/delays.h"
#include "simulator/figures.h"

namespace kueuec::simulator {

/// Waits are in seconds. From `Use` on, they are of a resource, in the units of `Usage`.
enum class Measure : std::uint8_t {
  MedianWait,
  Wait95,
  MeanWait,
  LongestWait,
  Preemptions,
  NeverRan,
  Use,
  Borrowed,
  Idle,
  PeakDemand,
  Lost,
};
constexpr auto spellings(Measure) {
  return spelled_as("p50Wait", "p95Wait", "meanWait", "maxWait", "preemptions", "neverRan", "meanUsed",
                    "meanBorrowed", "meanIdle", "peakDemand", "lostHours");
}
constexpr bool is_wait(Measure measure) { return measure <= Measure::LongestWait; }

/// The jobs of a queue, those of a priority, or with neither, all.
struct JobGroup {
  std::string queue;
  std::optional<std::int32_t> priority;

  bool is_cluster() const { return queue.empty() && !priority; }
  auto operator<=>(const JobGroup&) const = default;
};

/// One number that a simulation gives.
struct Metric {
  JobGroup jobs;
  Measure measure = Measure::Wait95;
  std::string resource;
  /// Empty for all of them together, which only the cluster has.
  std::string flavor;

  /// Whether it is one of the few that speak for the whole cluster.
  bool is_overall() const { return jobs.is_cluster() && flavor.empty(); }
  auto operator<=>(const Metric&) const = default;
};

struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;
};

/// A metric in each replication. A wait is missing where no job ran.
using Series = std::vector<std::optional<double>>;

struct Replications {
  std::size_t count = 0;
  /// The first of them, which is of the load as it is.
  Simulation recorded;
  std::map<Metric, Series> series;

  /// With the interval that holds nine in ten of the replications.
  std::optional<Estimate> estimate(const Metric& metric) const;
};

struct ReplicationOptions {
  std::size_t count = 1;
  Delays delays;
  /// No figure depends on it.
  unsigned threads = 1;
};

/// As many as take a few seconds. A comparison gets enough for a conclusion, however long they take.
std::size_t default_replications(const Load& load, bool compares);

/// `on_progress` is told how many jobs have ended in all, by one thread at a time.
Replications replicate(const Policy& policy, const Load& load, const ReplicationOptions& options,
                       const std::function<void(std::size_t)>& on_progress = {});

}  // namespace kueuec::simulator
