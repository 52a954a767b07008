#pragma once

// What `simulate` and `explain` print.

#include "compiler/base/diagnostic_text.h"
#include "reports/grid.h"
#include "simulator/comparison.h"
#include "simulator/trial.h"

namespace kueuec::reports {

/// One load under one policy or two.
struct Simulations {
  struct Run {
    /// That of the policy, or of whatever else tells it from the other.
    std::string name;
    simulator::Replications replications;
  };

  const simulator::Load& load;
  /// The one to compare against comes first.
  std::vector<Run> runs;
  simulator::Comparison comparison;

  bool compares() const { return runs.size() > 1; }
  std::size_t replications() const { return runs.back().replications.count; }
};

std::string as_text(const Simulations& simulations);
std::string as_markdown(const Simulations& simulations);
std::string as_json(const Simulations& simulations);
/// One page, with no script and nothing to fetch.
std::string as_html(const Simulations& simulations);

// The conclusion and the main figures, as a part of another report.
std::string summary_as_text(const Simulations& simulations);
std::string summary_as_markdown(const Simulations& simulations);
std::string summary_as_html(const Simulations& simulations);
/// The charts and the tables that follow it.
std::string details_as_html(const Simulations& simulations);
Value write_simulations(const Simulations& simulations);

std::string as_text(const simulator::Trial& trial, const TextRenderer& renderer);
Value write_trial(const simulator::Trial& trial, const Sources& sources);

// Parts that the formats share.

/// The figures of one queue, or of the cluster, for the load as it is under each policy. Null where a policy
/// has no such queue.
using Column = std::vector<const simulator::Figures*>;
Column cluster_of(const Simulations& simulations);
/// Those that have jobs, by name. Of more than `most`, those that change, and then those whose jobs wait
/// longest.
std::map<std::string, Column> queues_of(const Simulations& simulations, std::size_t most);
const simulator::Figures& latest_of(const Column& column);

/// A sentence that says what it all comes to, and then some that say for whom.
std::vector<std::string> conclusion_of(const Simulations& simulations);
/// The few figures of the whole cluster, with their intervals.
Grid overview_of(const Simulations& simulations);
/// What was simulated, and how to read the figures.
std::string headline_of(const Simulations& simulations);
/// With their titles.
std::vector<std::pair<std::string, Grid>> grids_of(const Simulations& simulations, std::size_t max_queues);
std::vector<std::string> notes_of(const Simulations& simulations, std::size_t max_queues);

/// Its mean: "8 -> 4" if it changes beyond the noise, and otherwise that of the last run alone.
std::string show_metric(const Simulations& simulations, const simulator::Metric& metric);
std::string show_value(const simulator::Metric& metric, double value);
/// "45s", "3h 20m", "2d 4h"
std::string show_seconds(std::int64_t seconds);
/// An amount that need not be whole: "7.5", "1.2Ti".
std::string show_mean(double units, std::string_view resource);

}  // namespace kueuec::reports
