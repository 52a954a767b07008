#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "reports/verdicts.h"

namespace kueuec::reports {
namespace {

using verifier::Result;

/// How much of a remark is shown, from the most.
enum class Detail : std::uint8_t { All, WithoutEdits, WithoutStory, Headline };

/// `shown` has the text of the fixes so far, since one change can mend findings of several causes.
std::string render(const verifier::Fix& fix, Detail detail, const TextRenderer& renderer,
                   std::set<std::string>& shown) {
  std::string text = renderer.footnote(fix.title(), fix.words + " (verified)") +
                     (detail == Detail::All ? renderer.diff(fix.edits) : "");
  for (const auto& [title, line] : notes_on(fix, detail < Detail::WithoutStory))
    text += renderer.footnote(title, line);
  return shown.insert(text).second ? text : renderer.footnote(fix.title(), fix.words + " (as above)");
}

std::string render(std::span<const Remark> remarks, std::span<const Detail> details,
                   const TextRenderer& renderer) {
  std::string text;
  std::set<std::string> fixes_shown;
  for (const auto& [remark, detail] : std::views::zip(remarks, details)) {
    text += renderer.headline(remark.level, remark.code, remark.message);
    text += remark.is_brief || detail >= Detail::WithoutStory ? renderer.place(remark.span())
                                                              : renderer.excerpts(remark.labels);
    if (detail == Detail::Headline) continue;
    for (std::size_t index = 0; index < remark.story.size() && detail < Detail::WithoutStory; ++index)
      text += fmt::format("{:>4}. {}\n", index + 1, printable(remark.story[index]));
    if (!remark.others.empty()) text += renderer.footnote("note", remark.others);
    if (!remark.covered.empty()) text += renderer.footnote("covered", remark.covered);
    if (!remark.help.empty()) text += renderer.footnote("help", remark.help);
    if (remark.fix) text += render(*remark.fix, detail, renderer, fixes_shown);
    text += '\n';
  }
  return text;
}

std::ptrdiff_t lines_in(std::string_view text) { return std::ranges::count(text, '\n'); }

/// Takes detail away, a step at a time and from the last remark first, until they fit. The first error of
/// each check keeps all of it.
std::vector<Detail> shorten(std::span<const Remark> remarks, std::ptrdiff_t room,
                            const TextRenderer& renderer) {
  std::vector details(remarks.size(), Detail::All);
  const auto length_of = [&](std::size_t index) {
    return lines_in(render(remarks.subspan(index, 1), {&details[index], 1}, renderer));
  };
  const auto keeps_all = [&](std::size_t index) {
    return remarks[index].level == Level::Error &&
           !std::ranges::contains(remarks.first(index), remarks[index].code, &Remark::code);
  };
  std::ptrdiff_t lines = 0;
  for (std::size_t index = 0; index < remarks.size(); ++index) lines += length_of(index);
  for (const Detail less : {Detail::WithoutEdits, Detail::WithoutStory, Detail::Headline}) {
    for (std::size_t index = remarks.size(); index-- > 0 && lines > room;) {
      if (keeps_all(index)) continue;
      lines -= length_of(index);
      details[index] = less;
      lines += length_of(index);
    }
  }
  return details;
}

/// In the order of a summary.
enum class Outcome : std::uint8_t { Proved, Violated, Unknown, Allowed, InBaseline };
constexpr auto spellings(Outcome) {
  return spelled_as("proved", "violated", "unknown", "allowed", "in the baseline");
}

Outcome outcome_of(const Result& result) {
  if (!result.allowed.empty()) return Outcome::Allowed;
  return result.is_in_baseline ? Outcome::InBaseline : *parse_spelling<Outcome>(spell(result.verdict()));
}

std::string count_outcomes(std::span<const Result> results) {
  std::map<Check, std::map<Outcome, std::size_t>> counts;
  for (const Result& result : results) {
    if (!result.is_commonplace()) ++counts[result.check][outcome_of(result)];
  }
  // Its proofs alone would read as if it held everywhere.
  for (const Result& result : results) {
    const auto check = result.is_commonplace() ? counts.find(result.check) : counts.end();
    if (check != counts.end() && check->second.rbegin()->first == Outcome::Proved) counts.erase(check);
  }
  const auto count = [](const auto& entry) { return fmt::format("{} {}", entry.second, spell(entry.first)); };
  const auto check = [&](const auto& entry) {
    return fmt::format("{}: {}", spell(entry.first),
                       fmt::join(std::views::transform(entry.second, count), ", "));
  };
  return fmt::to_string(fmt::join(std::views::transform(counts, check), "; "));
}

}  // namespace

std::string as_text(std::span<const Remark> remarks, const TextRenderer& renderer) {
  return render(remarks, std::vector(remarks.size(), Detail::All), renderer);
}

std::string count_by_level(std::span<const Remark> remarks) {
  std::vector<std::string> counts;
  for (const Level level : {Level::Error, Level::Warning, Level::Note}) {
    if (const auto count = std::ranges::count(remarks, level, &Remark::level); count > 0)
      counts.push_back(count_of(count, spell(level)));
  }
  return join_words(counts);
}

std::string summarise(const verifier::Report& report) {
  const auto are_of_one_cluster = [](const Result& a, const Result& b) { return a.cluster == b.cluster; };
  std::string text;
  for (const std::span<const Result> results : report.results | std::views::chunk_by(are_of_one_cluster)) {
    const std::string counts = count_outcomes(results);
    const std::string& cluster = results.front().cluster;
    if (!counts.empty())
      text += fmt::format("{}{}\n", cluster.empty() ? "" : printable("in " + ticked(cluster) + ", "), counts);
  }
  return text;
}

std::string small_print(std::span<const std::string> notes, std::span<const std::string> assumptions) {
  std::string text;
  for (const std::string& note : notes) text += fmt::format("note: {}\n", printable(note));
  return assumptions.empty() ? text : text + fmt::format("assuming: {}\n", fmt::join(assumptions, "; "));
}

std::string as_text(const verifier::Report& report, const TextRenderer& renderer, Length length) {
  constexpr std::ptrdiff_t one_screen = 40;
  const std::vector<Remark> remarks = remarks_on(report.results);
  const std::string whole = as_text(remarks, renderer);
  std::string end = summarise(report) + small_print(report.notes, report.assumptions);
  if (length == Length::Full || lines_in(whole + end) <= one_screen) return whole + end;
  // Two lines are for saying so.
  std::string text = render(remarks, shorten(remarks, one_screen - 2 - lines_in(end), renderer), renderer);
  if (text == whole) return whole + end;
  if (!text.ends_with("\n\n")) text += '\n';
  return text + "note: this report is shortened; `--verbose` shows every story and edit\n" + end;
}

}  // namespace kueuec::reports
