#include "reports/simulation.h"

#include <cmath>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "reports/markup.h"
#include "reports/verdicts.h"
#include "verifier/context/jobs.h"

namespace kueuec::reports {
namespace {

using simulator::Effect;
using simulator::Figures;
using simulator::JobGroup;
using simulator::Measure;
using simulator::Metric;
using simulator::Usage;
/// A resource and a flavor.
using UsageKey = decltype(Figures::usage)::key_type;

constexpr std::size_t max_priorities = 12;
constexpr std::size_t max_queue_rows = 25;

/// For what is given, and so has no noise.
std::string show_given(const Column& column, const auto& show) {
  const auto of = [&](const Figures* figures) { return figures ? show(*figures) : std::string("-"); };
  return before_and_after(of(column.front()), of(column.back()));
}

Usage usage_at(const Figures& figures, const UsageKey& key) {
  return figures.usage.contains(key) ? figures.usage.at(key) : Usage();
}

/// `show` is given a run, and the metric's mean in it.
std::string show_means(const Simulations& simulations, const Metric& metric, const auto& show) {
  const auto of = [&](std::size_t run) {
    const std::optional<simulator::Estimate> estimate = simulations.runs[run].replications.estimate(metric);
    return estimate ? show(run, estimate->mean) : std::string("-");
  };
  const std::string after = of(simulations.runs.size() - 1);
  return simulations.comparison.effect_on(metric) == Effect::None ? after : before_and_after(of(0), after);
}

Grid waiting_grid(std::string subject) {
  return {{std::move(subject), "jobs", "median wait", "95% wait", "longest", "preemptions", "never ran"}};
}

Grid::Row waiting_row(const Simulations& simulations, std::string name, const JobGroup& jobs,
                      const Column& column) {
  Grid::Row row = {std::move(name), show_given(column, [&](const Figures& figures) {
                     if (!jobs.priority) return std::to_string(figures.tally.jobs());
                     const auto found = figures.by_priority.find(*jobs.priority);
                     return std::to_string(found == figures.by_priority.end() ? 0 : found->second.jobs());
                   })};
  for (const Measure measure :
       {Measure::MedianWait, Measure::Wait95, Measure::LongestWait, Measure::Preemptions, Measure::NeverRan})
    row.push_back(show_metric(simulations, {jobs, measure}));
  return row;
}

Grid by_priority(const Simulations& simulations) {
  const Column cluster = cluster_of(simulations);
  Grid grid = waiting_grid("priority");
  std::set<std::int32_t, std::greater<>> priorities;
  for (const Figures* figures : cluster) priorities.insert_range(std::views::keys(figures->by_priority));
  for (const std::int32_t priority : std::views::take(priorities, max_priorities))
    grid.rows.push_back(waiting_row(simulations, std::to_string(priority), {.priority = priority}, cluster));
  return grid;
}

/// Those with any use, and those of the lead resource with any quota. The most telling come first.
std::vector<UsageKey> keys_worth_a_row(const Column& column) {
  std::set<UsageKey> keys;
  for (const Figures* figures : column) {
    if (figures == nullptr) continue;
    const std::string lead = figures->lead_resource();
    for (const auto& [key, usage] : figures->usage) {
      if (usage.mean() > 0 || (key.first == lead && usage.nominal.is_positive())) keys.insert(key);
    }
  }
  std::vector sorted(std::from_range, keys);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const UsageKey& key) { return verifier::interest_in(key.first); });
  return sorted;
}

Grid::Row usage_row(const Simulations& simulations, const JobGroup& jobs, const Column& column,
                    const UsageKey& key) {
  const auto metric = [&](Measure measure) { return Metric{jobs, measure, key.first, key.second}; };
  const auto show_quota = [&](const Figures& figures) {
    return show_amount(usage_at(figures, key).nominal, key.first);
  };
  const auto part_of_quota = [&](std::size_t run, double used) {
    const Amount nominal = usage_at(*column[run], key).nominal;
    return nominal.is_positive() && !nominal.is_unlimited()
               ? fmt::format("{:.0f}%", 100 * used / static_cast<double>(nominal.units()))
               : "-";
  };
  Grid::Row row = {key.second, key.first, show_given(column, show_quota),
                   show_metric(simulations, metric(Measure::Use)),
                   show_means(simulations, metric(Measure::Use), part_of_quota)};
  if (jobs.is_cluster()) {
    row.push_back(show_metric(simulations, metric(Measure::PeakDemand)));
  } else {
    row.insert(row.begin(), jobs.queue);
  }
  for (const Measure measure : {Measure::Idle, Measure::Borrowed, Measure::Lost})
    row.push_back(show_metric(simulations, metric(measure)));
  return row;
}

Grid by_flavor(const Simulations& simulations) {
  Grid grid{{"flavor", "resource", "quota", "mean use", "of quota", "peak demand", "idle", "borrowed",
             "resource-hours lost"},
            {},
            2};
  const Column cluster = cluster_of(simulations);
  for (const UsageKey& key : keys_worth_a_row(cluster))
    grid.rows.push_back(usage_row(simulations, {}, cluster, key));
  return grid;
}

Grid usage_by_queue(const Simulations& simulations, const std::map<std::string, Column>& queues) {
  Grid grid{{"queue", "flavor", "resource", "quota", "mean use", "of quota", "idle", "borrowed",
             "resource-hours lost"},
            {},
            3};
  for (const auto& [name, column] : queues) {
    const std::string lead = latest_of(column).lead_resource();
    for (const UsageKey& key : keys_worth_a_row(column)) {
      if (key.first == lead) grid.rows.push_back(usage_row(simulations, {name}, column, key));
    }
  }
  return grid;
}

}  // namespace

std::string show_metric(const Simulations& simulations, const Metric& metric) {
  return show_means(simulations, metric, [&](std::size_t, double mean) { return show_value(metric, mean); });
}

std::string show_value(const Metric& metric, double value) {
  if (is_wait(metric.measure)) return show_seconds(std::llround(value));
  return show_mean(metric.measure == Measure::Lost ? value / 3600 : value, metric.resource);
}

std::string show_seconds(std::int64_t seconds) {
  constexpr auto units =
      std::to_array<std::pair<std::int64_t, char>>({{86'400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}});
  const std::int64_t precision = seconds >= 86'400 ? 3600 : 60;
  if (seconds >= 600) seconds = (seconds + precision / 2) / precision * precision;
  for (const auto [large, small] : std::views::pairwise(units)) {
    if (seconds < large.first) continue;
    const std::int64_t rest = seconds % large.first / small.first;
    return fmt::format("{}{}{}", seconds / large.first, large.second,
                       rest > 0 ? fmt::format(" {}{}", rest, small.second) : "");
  }
  return fmt::format("{}s", seconds);
}

std::string show_mean(double units, std::string_view resource) {
  std::string_view suffix;
  if (resource == cpu_resource) units /= 1000;
  for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
    if (!is_byte_resource(resource) || units < 1024) break;
    units /= 1024;
    suffix = larger;
  }
  units = std::round(units * 10) / 10;
  return fmt::format("{:.{}f}{}", units, units >= 100 || units == std::floor(units) ? 0 : 1, suffix);
}

Column cluster_of(const Simulations& simulations) {
  return {std::from_range, std::views::transform(simulations.runs, [](const Simulations::Run& run) {
            return &run.replications.recorded.cluster;
          })};
}

const Figures& latest_of(const Column& column) { return column.back() ? *column.back() : *column.front(); }

std::map<std::string, Column> queues_of(const Simulations& simulations, std::size_t most) {
  std::map<std::string, Column> queues;
  for (std::size_t run = 0; run < simulations.runs.size(); ++run) {
    for (const Figures& holder : simulations.runs[run].replications.recorded.tree) {
      if (holder.is_queue)
        queues.try_emplace(holder.name, simulations.runs.size()).first->second[run] = &holder;
    }
  }
  std::erase_if(queues, [](const auto& queue) {
    return std::ranges::none_of(
        queue.second, [](const Figures* figures) { return figures != nullptr && figures->tally.jobs() > 0; });
  });
  std::set<std::string> changed;
  for (const auto& [metric, difference] : simulations.comparison.differences) {
    if (difference.effect >= Effect::Better) changed.insert(metric.jobs.queue);
  }
  std::vector<std::pair<std::tuple<bool, std::size_t, double>, std::string>> ranked;
  for (const auto& [name, column] : queues) {
    const auto wait = simulations.runs.back().replications.estimate({{name}, Measure::Wait95});
    ranked.push_back(
        {{changed.contains(name), latest_of(column).tally.stranded, wait ? wait->mean : 0}, name});
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& queue) { return queue.first; });
  for (const auto& [rank, name] : std::span(ranked).subspan(std::min(most, ranked.size())))
    queues.erase(name);
  return queues;
}

std::string headline_of(const Simulations& simulations) {
  const simulator::Load& load = simulations.load;
  std::string text = fmt::format("{} {}, over {}.", count_of(load.arrivals.size(), "job"), load.origin,
                                 show_seconds(load.end.unix_seconds - load.start().unix_seconds));
  if (simulations.replications() > 1)
    text += fmt::format(" Figures are means of {} slightly perturbed runs.", simulations.replications());
  if (simulations.compares()) {
    text += fmt::format(
        " Where two stand, {}the first is under `{}`.",
        simulations.comparison.effect == Effect::Unknown ? "" : "they differ beyond the noise, and ",
        simulations.runs.front().name);
  }
  return text;
}

std::vector<std::pair<std::string, Grid>> grids_of(const Simulations& simulations, std::size_t max_queues) {
  const std::map<std::string, Column> queues = queues_of(simulations, max_queues);
  Grid waiting = waiting_grid("queue");
  for (const auto& [name, column] : queues)
    waiting.rows.push_back(waiting_row(simulations, name, {name}, column));
  waiting.rows.push_back(waiting_row(simulations, "(all)", {}, cluster_of(simulations)));
  std::vector<std::pair<std::string, Grid>> grids = {{"Usage, by flavor", by_flavor(simulations)},
                                                     {"Waiting, by queue", std::move(waiting)}};
  if (Grid grid = by_priority(simulations); grid.rows.size() > 1)
    grids.emplace_back("Waiting, by priority", std::move(grid));
  grids.emplace_back("Usage, by queue", usage_by_queue(simulations, queues));
  std::erase_if(grids, [](const auto& entry) { return entry.second.rows.empty(); });
  return grids;
}

std::vector<std::string> notes_of(const Simulations& simulations, std::size_t max_queues) {
  std::vector<std::string> notes = simulations.load.notes;
  const std::map<std::string, Column> shown = queues_of(simulations, max_queues);
  if (const std::size_t all = queues_of(simulations, SIZE_MAX).size(); all > shown.size())
    notes.push_back(fmt::format("of {} queues, these {} {}wait longest; `--format json` has all", all,
                                shown.size(), simulations.compares() ? "change or " : ""));
  if (simulations.replications() == 1 && !simulations.compares())
    notes.emplace_back("this is a single run; `--replications 20` shows how much of each figure is noise");
  if (cluster_of(simulations).back()->by_priority.size() > max_priorities)
    notes.push_back(
        fmt::format("these are the {} highest priorities; `--format json` has all", max_priorities));
  for (std::size_t run = 0; run < simulations.runs.size(); ++run) {
    const std::string lead =
        simulations.compares() ? fmt::format("under `{}`, ", simulations.runs[run].name) : "";
    for (const std::string& note : simulations.runs[run].replications.recorded.notes)
      notes.push_back(lead + note);
    for (const auto& [name, column] : shown) {
      if (column[run] != nullptr && !column[run]->obstacle.empty())
        notes.push_back(
            fmt::format("{}a job of `{}` never ran, because {}", lead, name, column[run]->obstacle));
    }
  }
  return notes;
}

std::string summary_as_text(const Simulations& simulations) {
  std::string text;
  for (const std::string& sentence : conclusion_of(simulations)) text += printable(sentence) + '\n';
  return fmt::format("{}\n{}\n{}\n", text, overview_of(simulations).as_text(),
                     printable(headline_of(simulations)));
}

std::string as_text(const Simulations& simulations) {
  std::string text = summary_as_text(simulations);
  for (const auto& [title, grid] : grids_of(simulations, max_queue_rows)) text += '\n' + grid.as_text();
  const std::vector<std::string> notes = notes_of(simulations, max_queue_rows);
  return notes.empty() ? text : text + '\n' + small_print(notes, {});
}

std::string summary_as_markdown(const Simulations& simulations) {
  const std::vector<std::string> conclusion = conclusion_of(simulations);
  std::string text = fmt::format("**{}**\n\n", escape_markdown(conclusion.front()));
  for (const std::string& sentence : std::span(conclusion).subspan(1))
    text += fmt::format("- {}\n", escape_markdown(sentence));
  return fmt::format("{}{}{}\n{}\n\n", text, conclusion.size() > 1 ? "\n" : "",
                     overview_of(simulations).as_markdown(), escape_markdown(headline_of(simulations)));
}

std::string as_markdown(const Simulations& simulations) {
  // With the rest, that fits the 65,536 characters of a comment on GitHub.
  constexpr std::size_t max_bytes = 45'000;
  constexpr std::size_t max_note_bytes = 15'000;
  std::string text = "### kueuec simulate\n\n" + summary_as_markdown(simulations);
  std::vector<std::string> notes = notes_of(simulations, max_queue_rows);
  for (const auto& [title, grid] : grids_of(simulations, max_queue_rows)) {
    const std::string part =
        fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n\n", title, grid.as_markdown());
    if (text.size() + part.size() <= max_bytes) {
      text += part;
    } else {
      notes.insert(notes.begin(), fmt::format("the table {} is too long for a comment", in_quotes(title)));
    }
  }
  return text + small_print_as_markdown(shortened(small_print(notes, {}), max_note_bytes));
}

}  // namespace kueuec::reports
