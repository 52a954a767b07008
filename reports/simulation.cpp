#include "reports/simulation.h"

#include <cmath>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "reports/verdicts.h"
#include "verifier/context/jobs.h"

namespace kueuec::reports {
namespace {

using simulator::Figures;
using simulator::JobCounts;
using simulator::Usage;

constexpr std::size_t max_priorities = 12;

/// Each cell has what the first run gives, and then the last.
Grid::Row join_rows(Grid::Row names, const Column& column, std::size_t width, auto row_of) {
  const auto cells_of = [&](const Figures* figures) {
    return figures ? row_of(*figures) : Grid::Row(width, "-");
  };
  const Grid::Row before = cells_of(column.front());
  const Grid::Row after = cells_of(column.back());
  for (std::size_t index = 0; index < width; ++index)
    names.push_back(before_and_after(before[index], after[index]));
  return names;
}

Grid::Row describe(const JobCounts& tally) {
  const auto wait = [&](unsigned percent) {
    return tally.waits.empty() ? "-" : show_seconds(tally.percentile(percent));
  };
  return {std::to_string(tally.jobs()),  wait(50), wait(95), wait(100), std::to_string(tally.preemptions),
          std::to_string(tally.stranded)};
}

Grid::Row describe(const Usage& usage, std::string_view resource) {
  const bool has_quota = usage.nominal.is_positive() && !usage.nominal.is_unlimited();
  return {show_amount(usage.nominal, resource), show_mean(usage.mean(), resource),
          has_quota ? fmt::format("{:.0f}%", 100 * usage.mean() / static_cast<double>(usage.nominal.units()))
                    : "-",
          show_mean(usage.borrowed, resource), show_mean(usage.lost / 3600, resource)};
}

Grid waiting_grid(std::string subject) {
  return {{std::move(subject), "jobs", "median wait", "95% wait", "longest", "preemptions", "never ran"}};
}

Grid by_priority(const Column& cluster) {
  Grid grid = waiting_grid("priority");
  std::set<std::int32_t, std::greater<>> priorities;
  for (const Figures* figures : cluster) priorities.insert_range(std::views::keys(figures->by_priority));
  for (const std::int32_t priority : std::views::take(priorities, max_priorities)) {
    grid.rows.push_back(
        join_rows({std::to_string(priority)}, cluster, grid.header.size() - 1, [&](const Figures& figures) {
          return describe(figures.by_priority.contains(priority) ? figures.by_priority.at(priority)
                                                                 : JobCounts());
        }));
  }
  return grid;
}

Grid by_resource(const std::map<std::string, Column>& queues, const Column& cluster) {
  Grid grid{{"queue", "resource", "quota", "mean use", "of quota", "borrowed", "resource-hours lost"}, {}, 2};
  const std::size_t width = grid.header.size() - grid.text_columns;
  for (const auto& [name, column] : queues) {
    const std::string resource = latest_of(column).lead_resource();
    if (resource.empty()) continue;
    grid.rows.push_back(join_rows({name, resource}, column, width, [&](const Figures& figures) {
      return describe(figures.usage_of(resource), resource);
    }));
  }
  std::vector cells(std::from_range, std::views::keys(cluster.back()->usage));
  std::ranges::stable_sort(cells, std::greater(),
                           [](const auto& cell) { return verifier::interest_in(cell.first); });
  for (const auto& cell : cells) {
    const auto usage_in = [&](const Figures& figures) {
      return figures.usage.contains(cell) ? figures.usage.at(cell) : Usage();
    };
    if (usage_in(*cluster.front()).mean() + usage_in(*cluster.back()).mean() == 0) continue;
    grid.rows.push_back(
        join_rows({"(all)", fmt::format("{} on {}", cell.first, cell.second)}, cluster, width,
                  [&](const Figures& figures) { return describe(usage_in(figures), cell.first); }));
  }
  return grid;
}

}  // namespace

std::string show_seconds(std::int64_t seconds) {
  constexpr auto units =
      std::to_array<std::pair<std::int64_t, char>>({{86'400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}});
  for (const auto [large, small] : std::views::pairwise(units)) {
    if (seconds < large.first) continue;
    const std::int64_t rest = seconds % large.first / small.first;
    const bool shows_rest = rest > 0 && small.second != 's';
    return fmt::format("{}{}{}", seconds / large.first, large.second,
                       shows_rest ? fmt::format(" {}{}", rest, small.second) : "");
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
  return fmt::format("{:.{}f}{}", units, units >= 100 || units == std::floor(units) ? 0 : 1, suffix);
}

Column cluster_of(const Simulations& simulations) {
  return {std::from_range, std::views::transform(simulations.runs, [](const Simulations::Run& run) {
            return &run.figures.cluster;
          })};
}

const Figures& latest_of(const Column& column) { return column.back() ? *column.back() : *column.front(); }

std::map<std::string, Column> queues_of(const Simulations& simulations, std::size_t most) {
  std::map<std::string, Column> queues;
  for (std::size_t run = 0; run < simulations.runs.size(); ++run) {
    for (const Figures& holder : simulations.runs[run].figures.tree) {
      if (holder.is_queue)
        queues.try_emplace(holder.name, simulations.runs.size()).first->second[run] = &holder;
    }
  }
  std::erase_if(queues, [](const auto& queue) {
    return std::ranges::none_of(
        queue.second, [](const Figures* figures) { return figures != nullptr && figures->tally.jobs() > 0; });
  });
  std::vector<std::pair<std::string, Column>> ranked(queues.begin(), queues.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& queue) {
    const JobCounts& tally = latest_of(queue.second).tally;
    return std::pair(tally.stranded, tally.waits.empty() ? 0 : tally.percentile(95));
  });
  return {std::from_range,
          std::views::take(ranked, static_cast<std::ptrdiff_t>(std::min(most, ranked.size())))};
}

std::string headline_of(const Simulations& simulations) {
  const simulator::Load& load = simulations.load;
  std::string text = fmt::format("{} {}, over {}", count_of(load.arrivals.size(), "job"), load.origin,
                                 show_seconds(load.end.unix_seconds - load.start().unix_seconds));
  if (simulations.runs.size() > 1)
    text +=
        fmt::format("; where two figures stand, the first is under `{}`", simulations.runs.front().policy);
  return text;
}

std::vector<std::pair<std::string, Grid>> grids_of(const Simulations& simulations, std::size_t max_queues) {
  const std::map<std::string, Column> queues = queues_of(simulations, max_queues);
  const Column cluster = cluster_of(simulations);
  Grid waiting = waiting_grid("queue");
  const auto add = [&](const std::string& name, const Column& column) {
    waiting.rows.push_back(join_rows({name}, column, waiting.header.size() - 1,
                                     [](const Figures& figures) { return describe(figures.tally); }));
  };
  for (const auto& [name, column] : queues) add(name, column);
  add("(all)", cluster);
  std::vector<std::pair<std::string, Grid>> grids = {{"Waiting, by queue", std::move(waiting)}};
  if (Grid grid = by_priority(cluster); grid.rows.size() > 1)
    grids.emplace_back("Waiting, by priority", std::move(grid));
  grids.emplace_back("Usage", by_resource(queues, cluster));
  return grids;
}

std::vector<std::string> notes_of(const Simulations& simulations, std::size_t max_queues) {
  std::vector<std::string> notes = simulations.load.notes;
  const std::map<std::string, Column> shown = queues_of(simulations, max_queues);
  if (const std::size_t all = queues_of(simulations, SIZE_MAX).size(); all > shown.size())
    notes.push_back(
        fmt::format("of {} queues, these {} wait longest; `--format json` has all", all, shown.size()));
  if (cluster_of(simulations).back()->by_priority.size() > max_priorities)
    notes.push_back(
        fmt::format("these are the {} highest priorities; `--format json` has all", max_priorities));
  for (std::size_t run = 0; run < simulations.runs.size(); ++run) {
    const std::string lead =
        simulations.runs.size() > 1 ? fmt::format("under `{}`, ", simulations.runs[run].policy) : "";
    for (const std::string& note : simulations.runs[run].figures.notes) notes.push_back(lead + note);
    for (const auto& [name, column] : shown) {
      if (column[run] != nullptr && !column[run]->obstacle.empty())
        notes.push_back(
            fmt::format("{}a job of `{}` never ran, because {}", lead, name, column[run]->obstacle));
    }
  }
  return notes;
}

std::string as_text(const Simulations& simulations) {
  constexpr std::size_t max_queues = 25;
  std::string text = printable(headline_of(simulations)) + '\n';
  for (const auto& [title, grid] : grids_of(simulations, max_queues)) text += '\n' + grid.as_text();
  const std::vector<std::string> notes = notes_of(simulations, max_queues);
  return notes.empty() ? text : text + '\n' + small_print(notes, {});
}

}  // namespace kueuec::reports
