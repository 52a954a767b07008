#include "reports/timeline.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/quantity.h"
#include "compiler/base/text.h"
#include "reports/markup.h"
#include "reports/page.h"

namespace kueuec::reports {
namespace {

constexpr std::size_t max_steps = 60;
constexpr std::size_t max_rows = 100;

enum class State : std::uint8_t { Absent, Waits, Runs, Preempted };
/// As classes of the page's style.
constexpr auto spellings(State) { return spelled_as("", "waits", "runs", "hit"); }

/// A job at the end of one step.
struct Moment {
  State state = State::Absent;
  std::string text;

  auto operator<=>(const Moment&) const = default;
};
using JobHistory = std::vector<Moment>;

std::string describe_holding(const Admission& admission) {
  std::map<std::pair<std::string, std::string>, Amount> held;
  for (const PodSetAssignment& pods : admission.pod_sets) {
    for (const auto& [resource, amount] : pods.usage) {
      if (const auto flavor = pods.flavors.find(resource); flavor != pods.flavors.end())
        held[{flavor->second, resource}] += amount;
    }
  }
  std::vector<std::string> parts;
  for (auto cell = held.begin(); cell != held.end(); ++cell) {
    const auto& [flavor, resource] = cell->first;
    const bool is_last = std::next(cell) == held.end() || std::next(cell)->first.first != flavor;
    parts.push_back(fmt::format("{} {}{}", show_amount(cell->second, resource), resource,
                                is_last ? " on " + flavor : ""));
  }
  return parts.empty() ? "runs" : join_words(parts);
}

/// `first` is what a job that was there before the first step must have been doing until this one.
void record(std::vector<std::pair<std::string, JobHistory>>& lives, std::map<std::string, std::size_t>& rows,
            const std::string& key, std::size_t step, const Moment& first, Moment moment) {
  const auto [row, is_new] = rows.try_emplace(key, lives.size());
  if (is_new) lives.emplace_back(key, JobHistory(step + 1, first));
  lives[row->second].second.back() = std::move(moment);
}

std::vector<std::pair<std::string, JobHistory>> lives_in(std::span<const StepResult> steps) {
  std::vector<std::pair<std::string, JobHistory>> lives;
  std::map<std::string, std::size_t> rows;
  const Moment waits{State::Waits, "waits"};
  const Moment runs{State::Runs, "runs"};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const StepResult& step = steps[index];
    for (auto& [key, life] : lives)
      life.push_back(life.back().state == State::Preempted ? waits : life.back());
    for (const std::string& key : step.finished) record(lives, rows, key, index, runs, {});
    for (const std::string& key : step.submitted) {
      if (!rows.contains(key) || lives[rows[key]].second.back().state == State::Absent)
        record(lives, rows, key, index, {}, waits);
    }
    for (const auto& [key, eviction] : step.outcome.preempted) {
      const std::string_view again = step.outcome.unsettled ? ", again and again" : "";
      record(lives, rows, key, index, runs,
             {State::Preempted, fmt::format("preempted for {}{}", eviction.preemptor, again)});
    }
    for (const auto& [key, admission] : step.outcome.admitted) {
      const bool was_preempted = step.outcome.preempted.contains(key);
      if (was_preempted && step.outcome.unsettled) continue;
      record(lives, rows, key, index, waits,
             {State::Runs, (was_preempted ? "preempted, and again " : "") + describe_holding(admission)});
    }
  }
  return lives;
}

std::string write_row(const std::string& key, std::size_t copies, const JobHistory& life) {
  std::string html = fmt::format("<tr><td>{}{}</td>", escape_xml(key),
                                 copies > 1 ? fmt::format(" <small>and {} like it</small>", copies - 1) : "");
  for (auto first = life.begin(); first != life.end();) {
    const auto last =
        std::ranges::find_if(first, life.end(), [&](const Moment& moment) { return moment != *first; });
    html += fmt::format(R"(<td class="{}" colspan="{}">{}</td>)", spell(first->state), last - first,
                        escape_xml(first->text));
    first = last;
  }
  return html + "</tr>\n";
}

std::string draw(const Timeline& timeline) {
  const std::span<const StepResult> all = timeline.replay.steps;
  const std::span<const StepResult> steps = all.first(std::min(all.size(), max_steps));
  // Copies of a job differ only in the number at the end of their names.
  const std::vector<std::pair<std::string, JobHistory>> lives = lives_in(steps);
  std::vector<std::pair<const std::pair<std::string, JobHistory>*, std::size_t>> rows;
  const auto stem = [](llvm::StringRef key) { return key.rtrim("0123456789"); };
  for (const auto& job : lives) {
    const bool is_copy = !rows.empty() && rows.back().first->second == job.second &&
                         stem(rows.back().first->first) == stem(job.first);
    if (!is_copy) rows.emplace_back(&job, 0);
    ++rows.back().second;
  }

  std::string html =
      fmt::format("<h2>{}</h2>\n<div class=\"wide\"><table class=\"timeline\">\n<tr><th>step</th>",
                  message_as_html(timeline.title));
  for (std::size_t step = 0; step < steps.size(); ++step)
    html +=
        fmt::format("<th>{}{}</th>", step + 1, steps[step].outcome.unsettled ? ", which never settles" : "");
  html += "</tr>\n";
  for (const auto& [job, copies] : std::span(rows).first(std::min(rows.size(), max_rows)))
    html += write_row(job->first, copies, job->second);
  html += "</table></div>\n";
  if (rows.size() > max_rows || all.size() > max_steps)
    html +=
        fmt::format("<p class=\"faint\">At most {} steps and {} rows are shown.</p>\n", max_steps, max_rows);
  if (timeline.story.empty()) return html;
  html += "<ol>\n";
  for (const std::string& line : timeline.story) html += fmt::format("<li>{}</li>\n", message_as_html(line));
  return html + "</ol>\n";
}

}  // namespace

std::string as_html(std::span<const Timeline> timelines, std::string_view title) {
  if (timelines.empty()) return write_page(title, "<p>There is nothing to draw.</p>\n");
  std::string body = write_legend({{"runs", "runs"}, {"waits", "waits"}, {"hit", "is preempted"}});
  for (const Timeline& timeline : timelines) body += draw(timeline);
  return write_page(title, body);
}

}  // namespace kueuec::reports
