#include <fmt/format.h>

#include "reports/charts.h"
#include "reports/markup.h"
#include "reports/page.h"
#include "reports/simulation.h"

namespace kueuec::reports {
namespace {

using simulator::Figures;
using simulator::Usage;

constexpr std::size_t max_queues = 60;
constexpr std::size_t max_tree_rows = 300;

std::string figure(std::string_view title, std::string_view subtitle, std::string_view chart) {
  return fmt::format("<figure><figcaption>{} <small>{}</small></figcaption>{}</figure>\n", escape_xml(title),
                     escape_xml(subtitle), chart);
}

std::string section(std::string_view title, std::string_view legend, std::string_view figures) {
  return fmt::format("<h2>{}</h2>\n{}<div class=\"charts\">\n{}</div>\n", title, legend, figures);
}

std::string legend_of(const Simulations& simulations, bool has_quota) {
  std::vector<std::pair<std::string_view, std::string>> entries;
  if (simulations.compares()) entries.emplace_back("was", simulations.runs.front().name);
  entries.emplace_back("now", simulations.runs.back().name);
  if (has_quota) entries.emplace_back("quota", "nominal quota");
  return write_legend(entries);
}

std::string tree_of(const simulator::Simulation& simulation) {
  std::string html =
      "<h2>Cohorts and queues</h2>\n<div class=\"wide\"><table>\n"
      "<tr><th></th><th>resource</th><th class=\"figure\">quota</th><th class=\"figure\">mean "
      "use</th><th></th></tr>\n";
  // All bars of one resource have one scale.
  std::map<std::string, double> scales;
  for (const Figures& holder : simulation.tree) {
    const Usage usage = holder.usage_of(holder.lead_resource());
    double& most = scales[holder.lead_resource()];
    most = std::max({most, 1.0, usage.mean(),
                     usage.nominal.is_unlimited() ? 0 : static_cast<double>(usage.nominal.units())});
  }
  const bool shows_queues = simulation.tree.size() <= max_tree_rows;
  std::size_t rows = 0;
  for (const Figures& holder : simulation.tree) {
    if ((holder.is_queue && holder.depth > 0 && !shows_queues) || rows == max_tree_rows) continue;
    ++rows;
    const std::string resource = holder.lead_resource();
    const Usage usage = holder.usage_of(resource);
    html += fmt::format(
        "<tr><td style=\"padding-left: {}em\">{}</td><td>{}</td><td class=\"figure\">{}</td><td "
        "class=\"figure\">{}</td><td>{}</td></tr>\n",
        1.4 * static_cast<double>(holder.depth),
        holder.is_queue ? escape_xml(holder.name)
                        : fmt::format("<b>{}</b> <small>cohort</small>", escape_xml(holder.name)),
        escape_xml(resource), show_amount(usage.nominal, resource), show_mean(usage.mean(), resource),
        gauge(usage, scales[resource]));
  }
  html += "</table></div>\n";
  if (rows < simulation.tree.size())
    html += fmt::format("<p class=\"faint\">{} more are not shown.</p>\n", simulation.tree.size() - rows);
  return html;
}

/// One for each flavor of its lead resource that it has or uses.
std::string usage_figures(std::string_view title, const Column& column, std::int64_t seconds) {
  const std::string resource = latest_of(column).lead_resource();
  std::map<std::string, std::vector<Usage>> flavors;
  for (std::size_t run = 0; run < column.size(); ++run) {
    if (column[run] == nullptr) continue;
    for (const auto& [key, usage] : column[run]->usage) {
      if (key.first == resource && (usage.nominal.is_positive() || usage.mean() > 0))
        flavors.try_emplace(key.second, column.size()).first->second[run] = usage;
    }
  }
  std::string html;
  for (const auto& [flavor, runs] : flavors)
    html += figure(title, fmt::format("{} on {}", resource, flavor), usage_chart(runs, resource, seconds));
  return html;
}

std::string waiting_figure(std::string_view title, const Column& column,
                           std::optional<std::int32_t> priority = {}) {
  static const simulator::JobCounts none;
  std::vector<const simulator::JobCounts*> runs(column.size(), &none);
  for (std::size_t run = 0; run < column.size(); ++run) {
    const Figures* figures = column[run];
    if (figures == nullptr) continue;
    if (!priority) runs[run] = &figures->tally;
    if (priority && figures->by_priority.contains(*priority)) runs[run] = &figures->by_priority.at(*priority);
  }
  return figure(title, fmt::format("{} jobs", runs.back()->jobs()), waiting_chart(runs));
}

}  // namespace

std::string summary_as_html(const Simulations& simulations) {
  const std::vector<std::string> conclusion = conclusion_of(simulations);
  std::string html = fmt::format("<p class=\"conclusion\">{}</p>\n", message_as_html(conclusion.front()));
  for (const std::string& sentence : std::span(conclusion).subspan(1))
    html += fmt::format("<p>{}</p>\n", message_as_html(sentence));
  html += overview_of(simulations).as_html() +
          fmt::format("<p class=\"faint\">{}</p>\n", message_as_html(headline_of(simulations)));
  for (const std::string& note : notes_of(simulations, max_queues))
    html += fmt::format("<p class=\"faint\">Note: {}.</p>\n", message_as_html(note));
  return html;
}

std::string details_as_html(const Simulations& simulations) {
  constexpr std::size_t max_priority_charts = 6;
  const std::int64_t seconds = simulations.load.end.unix_seconds - simulations.load.start().unix_seconds;
  const Column cluster = cluster_of(simulations);
  std::string usage = usage_figures("All queues", cluster, seconds);
  std::string waiting = waiting_figure("All queues", cluster);
  for (const auto& [name, column] : queues_of(simulations, max_queues)) {
    usage += usage_figures(name, column, seconds);
    waiting += waiting_figure(name, column);
  }
  if (const auto& priorities = cluster.back()->by_priority;
      priorities.size() > 1 && priorities.size() <= max_priority_charts) {
    for (const auto& [priority, tally] : priorities)
      waiting += waiting_figure(fmt::format("Priority {}", priority), cluster, priority);
  }

  std::string html = tree_of(simulations.runs.back().replications.recorded) +
                     section("Usage against quota", legend_of(simulations, true), usage) +
                     section("How long jobs wait", legend_of(simulations, false), waiting);
  if (simulations.replications() > 1)
    html += "<p class=\"faint\">The tree and the charts show the one run that is not perturbed.</p>\n";
  for (const auto& [title, grid] : grids_of(simulations, max_queues))
    html += fmt::format("<h2>{}</h2>\n{}", title, grid.as_html());
  return html;
}

std::string as_html(const Simulations& simulations) {
  return write_page("Simulation of " + simulations.runs.back().name,
                    summary_as_html(simulations) + details_as_html(simulations));
}

}  // namespace kueuec::reports
