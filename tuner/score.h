#pragma once

// What the search takes from one simulation.

#include <span>

#include "simulator/figures.h"

namespace kueuec::tuner {

/// Of one flavor resource, over time.
struct Use {
  /// Without the work that was lost.
  double mean = 0;
  double mean_square = 0;
  double lost = 0;

  double deviation() const;
};

struct QueueScore {
  /// Its part of all waiting, from 0 to 1.
  double waiting = 0;
  /// Its part of all lost work.
  double lost = 0;
  /// It has jobs of the highest of several priorities.
  bool is_urgent = false;
  Amounts largest_requests;
  /// By resource, and then by flavor.
  std::map<std::pair<std::string, std::string>, Use> uses;
};

struct Score {
  /// Lower is better. It is a weighted mean of logarithms, so 0.1 less is about a tenth better.
  double cost = 0;
  double never_ran = 0;
  /// The mean wait of the highest priority.
  double top_wait = 0;
  /// Those that have jobs.
  std::map<std::string, QueueScore> queues;
};

/// Lost work is counted in `resource`.
Score score_of(const simulator::Simulation& simulation, const simulator::Load& load,
               const std::string& resource);

/// Of one or more.
Score mean_of(std::span<const Score> scores);

}  // namespace kueuec::tuner
