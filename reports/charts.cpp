#include "reports/charts.h"

#include <cmath>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "reports/markup.h"
#include "reports/simulation.h"

namespace kueuec::reports {
namespace {

using simulator::Usage;

// The plot, inside a picture of 320 by 120.
constexpr double left = 40;
constexpr double right = 316;
constexpr double top = 8;
constexpr double bottom = 104;

double height_of(double value, double most) { return bottom - (bottom - top) * value / most; }

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, text);
}

std::string frame(std::string_view description, std::string_view content, std::string_view most) {
  return fmt::format(
      R"(<svg viewBox="0 0 320 120" role="img" aria-label="{}"><path class="axis" d="M{} {}H{}M{} {}H{}"/>{}{}{}</svg>)",
      description, left, top, right, left, bottom, right, content, label(left - 4, top + 4, "end", most),
      label(left - 4, bottom + 3, "end", "0"));
}

double limit_of(const Usage& usage) {
  return usage.nominal.is_unlimited() ? 0 : static_cast<double>(usage.nominal.units());
}

std::string points_of(const Usage& usage, double most) {
  std::string points;
  for (std::size_t period = 0; period < usage.periods.size(); ++period) {
    points +=
        fmt::format(" {:.1f},{:.1f}",
                    left + (right - left) * static_cast<double>(period) / (simulator::usage_periods - 1),
                    height_of(usage.periods[period], most));
  }
  return points;
}

struct Band {
  /// Waits below this, and not in an earlier band.
  std::int64_t end;
  std::string_view name;
};
constexpr auto bands = std::to_array<Band>({{1, "none"},
                                            {60, "&lt;1m"},
                                            {600, "&lt;10m"},
                                            {3600, "&lt;1h"},
                                            {14'400, "&lt;4h"},
                                            {86'400, "&lt;1d"},
                                            {INT64_MAX, "more"}});

/// One more for those that never ran.
std::vector<double> parts_by_band(const simulator::JobCounts& tally) {
  const auto jobs = static_cast<double>(std::max<std::size_t>(tally.jobs(), 1));
  std::vector<double> parts;
  parts.reserve(bands.size() + 1);
  auto first = tally.waits.begin();
  for (const Band& band : bands) {
    const auto last = std::ranges::lower_bound(tally.waits, band.end);
    parts.push_back(static_cast<double>(last - std::exchange(first, last)) / jobs);
  }
  parts.push_back(static_cast<double>(tally.stranded) / jobs);
  return parts;
}

}  // namespace

std::string usage_chart(std::span<const Usage> runs, std::string_view resource, std::int64_t seconds) {
  double most = 1;
  for (const Usage& usage : runs) most = std::max({most, limit_of(usage), std::ranges::max(usage.periods)});
  const auto quota = [&](const Usage& usage, std::string_view run) {
    if (usage.nominal.is_unlimited()) return std::string();
    return fmt::format(R"(<line class="quota{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", run, left,
                       right, height_of(limit_of(usage), most));
  };
  std::string content = fmt::format(R"(<path class="now" d="M{},{}{} {},{}Z"/>)", left, bottom,
                                    points_of(runs.back(), most), right, bottom);
  if (runs.size() > 1)
    content += fmt::format(R"(<polyline class="was" points="{}"/>)", points_of(runs.front(), most));
  if (runs.front().nominal != runs.back().nominal) content += quota(runs.front(), " was");
  content += quota(runs.back(), "") + label(left, bottom + 13, "start", "start") +
             label((left + right) / 2, bottom + 13, "middle", show_seconds(seconds / 2)) +
             label(right, bottom + 13, "end", show_seconds(seconds));
  return frame("Usage over time", content, show_mean(most, resource));
}

std::string waiting_chart(std::span<const simulator::JobCounts* const> runs) {
  constexpr double gap = 3;
  constexpr double pitch = (right - left) / (bands.size() + 1);
  const double width = (pitch - 2 * gap) / static_cast<double>(runs.size());
  // In quarters.
  double most = 0.25;
  for (const simulator::JobCounts* tally : runs)
    most = std::max(most, std::ceil(4 * std::ranges::max(parts_by_band(*tally))) / 4);
  std::string content;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::vector<double> parts = parts_by_band(*runs[run]);
    for (std::size_t band = 0; band < parts.size(); ++band) {
      const double x = left + pitch * static_cast<double>(band);
      content += fmt::format(
          R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{:.1f}%</title></rect>)",
          run + 1 == runs.size() ? "now" : "was", x + gap + width * static_cast<double>(run),
          height_of(parts[band], most), width, bottom - height_of(parts[band], most), 100 * parts[band]);
      if (run == 0)
        content +=
            label(x + pitch / 2, bottom + 13, "middle", band < bands.size() ? bands[band].name : "never");
    }
  }
  return frame("Waiting times", content, fmt::format("{:.0f}%", 100 * most));
}

std::string gauge(const Usage& usage, double most) {
  constexpr double width = 198;
  return fmt::format(
      R"(<svg class="gauge" viewBox="0 0 200 14" aria-hidden="true"><rect class="now" y="3" width="{0:.1f}" height="8"/>)"
      R"(<line class="quota" x1="{1:.1f}" x2="{1:.1f}" y2="14"/></svg>)",
      width * std::min(usage.mean() / most, 1.0), 1 + width * std::min(limit_of(usage) / most, 1.0));
}

std::string change_chart(std::span<const ChangeBar> bars) {
  constexpr double pitch = 14;
  constexpr double middle = 185;
  constexpr double reach = 55;
  constexpr std::size_t max_name_bytes = 18;
  double most = 1;
  for (const ChangeBar& bar : bars) most = std::max(most, std::abs(bar.change));
  std::string content;
  double y = 2;
  for (const ChangeBar& bar : bars) {
    const double width = reach * std::abs(bar.change) / most;
    content +=
        label(middle - reach - 4, y + 9, "end", escape_xml(shortened(bar.name, max_name_bytes))) +
        fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="10"/>)",
                    bar.change > 0 ? "now" : "was", bar.change > 0 ? middle : middle - width, y, width) +
        label(right, y + 9, "end", escape_xml(bar.text));
    y += pitch;
  }
  return fmt::format(
      R"(<svg viewBox="0 0 320 {0}" role="img" aria-label="Gains and losses"><path class="axis" d="M{1} 0V{0}"/>{2}</svg>)",
      y, middle, content);
}

}  // namespace kueuec::reports
