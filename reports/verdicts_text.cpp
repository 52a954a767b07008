#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "reports/verdicts.h"
#include "verifier/fixes/fix.h"

namespace kueuec::reports {
namespace {

using verifier::Result;

/// `shown` has the text of the fixes so far, since one change can mend findings of several causes.
std::string render(const verifier::Fix& fix, const TextRenderer& renderer, std::set<std::string>& shown) {
  std::string text = renderer.footnote("fix", fix.words + " (verified)") + renderer.diff(fix.edits);
  for (const std::string& caveat : fix.caveats) text += renderer.footnote("note", caveat);
  return shown.insert(text).second ? text : renderer.footnote("fix", fix.words + " (as above)");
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
  std::string text;
  std::set<std::string> fixes_shown;
  for (const Remark& remark : remarks) {
    text += renderer.headline(remark.level, remark.code, remark.message);
    text += remark.is_brief ? renderer.place(remark.span()) : renderer.excerpts(remark.labels);
    for (std::size_t index = 0; index < remark.story.size(); ++index)
      text += fmt::format("{:>4}. {}\n", index + 1, printable(remark.story[index]));
    if (!remark.others.empty()) text += renderer.footnote("note", remark.others);
    if (!remark.covered.empty()) text += renderer.footnote("covered", remark.covered);
    if (!remark.help.empty()) text += renderer.footnote("help", remark.help);
    if (remark.fix) text += render(*remark.fix, renderer, fixes_shown);
    text += '\n';
  }
  return text;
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

std::string as_text(const verifier::Report& report, const TextRenderer& renderer) {
  return as_text(remarks_on(report.results), renderer) + summarise(report) +
         small_print(report.notes, report.assumptions);
}

}  // namespace kueuec::reports
