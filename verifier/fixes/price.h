#pragma once

// What a change to a policy costs, in simulation.

#include <cstdint>
#include <optional>
#include <string>

#include "simulator/figures.h"
#include "simulator/load.h"

namespace kueuec::fixes {

struct Price {
  struct Outcome {
    /// The mean use of the resource, as a part of the nominal quota that there was before the change.
    double use = 0;
    /// The part of that use which went to runs that were preempted.
    double work_lost = 0;
    std::int64_t wait_95 = 0;
    /// The mean seconds from a job's submission to its end.
    double turnaround = 0;
    std::size_t never_ran = 0;
  };

  /// The scarcest.
  std::string resource;
  Outcome before;
  Outcome after;
  std::size_t jobs = 0;
  bool is_of_history = false;

  /// Whether over a twentieth of the use is lost, other than work that went to waste, or some job never runs.
  bool is_high() const;
  /// Lower is better. Prices that differ by no more than one run does from another mostly have the same.
  std::int64_t grade() const;
  /// "GPU use 91% -> 89%, 95% wait 20m -> 25m, ..."
  std::string str() const;
};

/// Runs changed forms of one policy on the same jobs.
class Pricer {
 public:
  /// Without a `history`, it generates jobs. Both must outlast it.
  Pricer(const Policy& policy, const simulator::Load* history, bool only_samples);

  /// How many jobs a price takes to simulate.
  std::size_t jobs() const { return history_ != nullptr ? history_->arrivals.size() : load_options_.jobs; }
  /// Nothing if there is no job to run.
  std::optional<Price> price_of(const Policy& changed);

 private:
  const Policy* policy_;
  const simulator::Load* history_;
  simulator::LoadOptions load_options_;
  std::optional<simulator::Load> generated_;
  std::optional<simulator::Figures> before_;
};

}  // namespace kueuec::fixes
