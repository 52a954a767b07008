// What a simulation comes to, in a few sentences and one small table.

#include <cmath>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "reports/simulation.h"

namespace kueuec::reports {
namespace {

using simulator::Effect;
using simulator::Estimate;
using simulator::Measure;
using simulator::Metric;

std::string metric_name(const Metric& metric) {
  switch (metric.measure) {
    case Measure::MedianWait: return "median wait";
    case Measure::Wait95: return "95% wait";
    case Measure::MeanWait: return "mean wait";
    case Measure::LongestWait: return "longest wait";
    case Measure::Preemptions: return "preemptions";
    case Measure::NeverRan: return "jobs that never ran";
    case Measure::Use: return metric.resource + " in use";
    case Measure::Borrowed: return metric.resource + " borrowed";
    case Measure::Idle: return metric.resource + " idle";
    case Measure::PeakDemand: return metric.resource + " at peak demand";
    case Measure::Lost: return metric.resource + " hours lost";
  }
  std::unreachable();
}

/// The main ones, and any other that is better or worse.
std::vector<Metric> overall_metrics(const Simulations& simulations) {
  std::vector<Metric> metrics = {
      {{}, Measure::Wait95}, {{}, Measure::MeanWait}, {{}, Measure::Preemptions}, {{}, Measure::NeverRan}};
  const std::string lead = cluster_of(simulations).back()->lead_resource();
  if (!lead.empty())
    metrics.append_range(std::to_array<Metric>({{{}, Measure::Lost, lead}, {{}, Measure::Use, lead}}));
  const bool loses_otherwise = simulations.comparison.effect_on({{}, Measure::Lost, lead}) >= Effect::Better;
  for (const auto& [metric, difference] : simulations.comparison.differences) {
    // A job that is preempted loses all of its resources alike.
    if (metric.is_overall() && difference.effect >= Effect::Better &&
        (!loses_otherwise || metric.measure != Measure::Lost) && !std::ranges::contains(metrics, metric))
      metrics.push_back(metric);
  }
  return metrics;
}

std::string with_interval(const Estimate& estimate, const auto& show) {
  const std::string low = show(estimate.low);
  const std::string high = show(estimate.high);
  return low == high ? show(estimate.mean) : fmt::format("{} ({} to {})", show(estimate.mean), low, high);
}

std::string show_estimate(const Simulations::Run& run, const Metric& metric) {
  const std::optional<Estimate> estimate = run.replications.estimate(metric);
  return estimate ? with_interval(*estimate, std::bind_front(show_value, metric)) : "-";
}

std::string show_difference(const Metric& metric, double difference) {
  const std::string size = show_value(metric, std::abs(difference));
  return size == show_value(metric, 0) ? size : (difference < 0 ? '-' : '+') + size;
}

/// "95% wait from 20m to 6m"
std::string clause_on(const Simulations& simulations, const Metric& metric) {
  const auto show = [&](const Simulations::Run& run) {
    return show_value(metric, run.replications.estimate(metric).value().mean);
  };
  return fmt::format("{} from {} to {}", metric_name(metric), show(simulations.runs.front()),
                     show(simulations.runs.back()));
}

std::vector<std::string> conclude_alone(const Simulations& simulations) {
  const Simulations::Run& run = simulations.runs.back();
  const simulator::Figures& cluster = run.replications.recorded.cluster;
  if (cluster.tally.waits.empty()) return {"No job runs."};
  std::string first = fmt::format("95% of jobs wait at most {}", show_estimate(run, {{}, Measure::Wait95}));
  if (const std::size_t count = cluster.tally.stranded; count > 0)
    first += fmt::format(", apart from {} that never ran", count_of(count, "job"));
  const std::string lead = cluster.lead_resource();
  std::vector<std::string> flavors;
  for (const auto& [key, usage] : cluster.usage) {
    if (key.first != lead || !usage.nominal.is_positive() || usage.nominal.is_unlimited()) continue;
    const double used = run.replications.estimate({{}, Measure::Use, lead, key.second}).value().mean;
    flavors.push_back(
        fmt::format("{:.0f}% on `{}`", 100 * used / static_cast<double>(usage.nominal.units()), key.second));
  }
  if (flavors.empty()) return {first + '.'};
  return {first + '.', fmt::format("Of the quota of {}, they use {}.", lead, join_words(flavors))};
}

/// The queues or the priorities for which the most telling change is for the better, or for the worse.
std::vector<std::string> groups_with(const Simulations& simulations, Effect effect, bool are_queues) {
  constexpr std::array by_weight = {Measure::NeverRan,   Measure::Wait95,      Measure::MeanWait,
                                    Measure::MedianWait, Measure::Preemptions, Measure::LongestWait};
  std::vector<std::tuple<std::ptrdiff_t, double, const Metric*>> ranked;
  for (const auto& [metric, difference] : simulations.comparison.differences) {
    if (difference.effect < Effect::Better || metric.jobs.is_cluster() ||
        metric.jobs.queue.empty() == are_queues)
      continue;
    ranked.emplace_back(std::ranges::find(by_weight, metric.measure) - by_weight.begin(),
                        -std::abs(difference.estimate.mean), &metric);
  }
  std::ranges::stable_sort(
      ranked, {}, [](const auto& entry) { return std::pair(std::get<0>(entry), std::get<1>(entry)); });
  std::set<simulator::JobGroup> named;
  std::vector<std::string> groups;
  for (const Metric* metric : std::views::elements<2>(ranked)) {
    if (!named.insert(metric->jobs).second || simulations.comparison.effect_on(*metric) != effect) continue;
    groups.push_back(fmt::format(
        "{} ({})",
        are_queues ? ticked(metric->jobs.queue) : fmt::format("priority {}", *metric->jobs.priority),
        clause_on(simulations, *metric)));
  }
  return groups;
}

std::string verdict_on(const Simulations& simulations) {
  constexpr std::size_t max_clauses = 4;
  const simulator::Comparison& comparison = simulations.comparison;
  std::vector<std::string> clauses;
  for (const Metric& metric : overall_metrics(simulations)) {
    if (comparison.effect_on(metric) > Effect::None && clauses.size() < max_clauses)
      clauses.push_back(clause_on(simulations, metric));
  }
  const std::string overall =
      clauses.empty() ? "the figures of the whole cluster stay within the noise" : join_words(clauses);
  switch (comparison.effect) {
    case Effect::Unknown:
      return fmt::format("No conclusion: it takes {} replications to tell a change from noise.",
                         simulator::min_replications_to_compare);
    case Effect::None: return "No change beyond the noise.";
    case Effect::Neutral: return "No change in waiting or preemptions beyond the noise; only usage shifts.";
    case Effect::Better: return fmt::format("Better{}: {}.", clauses.empty() ? " for some" : "", overall);
    case Effect::Worse: return fmt::format("Worse{}: {}.", clauses.empty() ? " for some" : "", overall);
    case Effect::Mixed: return fmt::format("Partly better, partly worse: {}.", overall);
  }
  std::unreachable();
}

}  // namespace

std::vector<std::string> conclusion_of(const Simulations& simulations) {
  constexpr std::size_t max_named = 5;
  if (!simulations.compares()) return conclude_alone(simulations);
  std::vector<std::string> sentences = {verdict_on(simulations)};
  for (const bool are_queues : {true, false}) {
    if (!are_queues && cluster_of(simulations).back()->by_priority.size() == 1) break;
    for (const auto& [effect, lead] : {std::pair(Effect::Better, "Better"), {Effect::Worse, "Worse"}}) {
      if (const std::vector<std::string> groups = groups_with(simulations, effect, are_queues);
          !groups.empty())
        sentences.push_back(fmt::format("{} for {}.", lead, join_words(groups, "and", max_named)));
    }
  }
  return sentences;
}

Grid overview_of(const Simulations& simulations) {
  const simulator::Comparison& comparison = simulations.comparison;
  const bool is_tested = comparison.effect != Effect::Unknown;
  Grid grid{{"", simulations.replications() > 1 ? "mean (9 runs in 10)" : "one run"}};
  if (simulations.compares()) grid.header = {"", "before", "after"};
  if (is_tested) grid.header.append_range(std::array{"difference", "effect"});
  for (const Metric& metric : overall_metrics(simulations)) {
    Grid::Row& row = grid.rows.emplace_back(1, metric_name(metric));
    for (const Simulations::Run& run : simulations.runs) row.push_back(show_estimate(run, metric));
    if (!is_tested) continue;
    const Effect effect = comparison.effect_on(metric);
    row.push_back(effect == Effect::Unknown ? "-"
                                            : with_interval(comparison.differences.at(metric).estimate,
                                                            std::bind_front(show_difference, metric)));
    const bool is_slight =
        effect == Effect::None &&
        comparison.differences.at(metric).estimate.low * comparison.differences.at(metric).estimate.high > 0;
    row.emplace_back(is_slight ? "slight" : spell(effect));
  }
  return grid;
}

}  // namespace kueuec::reports
