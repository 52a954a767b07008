#include "reports/remark.h"

#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "verifier/findings.h"
#include "verifier/fixes/fix.h"

namespace kueuec::reports {
namespace {

using verifier::Result;

std::string name_others(const verifier::SameCause& finding) {
  // The subject of a finding about resources is `queue:resources`, and the message has named the resources.
  const auto name_of = [](const Result* result) {
    return result->subject.substr(0, result->subject.find(':'));
  };
  std::vector<std::string> others;
  std::set<std::string> told = {name_of(finding.front())};
  for (const Result* other : finding) {
    if (other->message != finding.front()->message && told.insert(name_of(other)).second)
      others.push_back(ticked(name_of(other)));
  }
  return others.empty() ? "" : "the same goes for " + join_words(others);
}

}  // namespace

std::string Remark::str() const {
  std::string text = printable(message);
  const auto add = [&](std::string_view lead, std::string_view line) {
    if (!line.empty()) text += fmt::format("\n{} {}", lead, printable(line));
  };
  for (std::size_t index = 0; index < story.size(); ++index) add(fmt::format("{}.", index + 1), story[index]);
  add("note:", others);
  add("covered:", covered);
  add("help:", help);
  if (!fix) return text;
  add(std::string(fix->title()) + ':', fix->words + " (verified)");
  for (const auto& [title, line] : notes_on(*fix, true)) add(std::string(title) + ':', line);
  return text;
}

std::string in_brief(const verifier::Fix& fix) {
  std::vector<std::string> asides;
  if (fix.is_trade) asides.emplace_back("a trade");
  if (fix.stops_sharing) asides.emplace_back("a last resort");
  if (fix.price) asides.push_back(fix.price->str());
  return asides.empty() ? fix.words : fmt::format("{} ({})", fix.words, fmt::join(asides, "; "));
}

std::vector<std::pair<std::string_view, std::string>> notes_on(const verifier::Fix& fix,
                                                               bool with_alternatives) {
  std::vector<std::pair<std::string_view, std::string>> lines;
  if (fix.price) lines.emplace_back("price", fix.price->str());
  for (const std::string& caveat : fix.caveats) lines.emplace_back("note", caveat);
  for (const verifier::Fix& other : fix.alternatives) {
    if (with_alternatives) lines.emplace_back("or", in_brief(other));
  }
  return lines;
}

Remark remark_on(const Result& result) {
  // A note is worth a line and a place, and no more.
  const bool is_brief = result.level == Level::Note || result.verdict() == verifier::Verdict::Unknown;
  return {.level = result.level,
          .code = std::string(spell(result.check)),
          .message = result.message,
          .labels = is_brief || result.causes.empty() ? std::vector<Label>{{result.span}} : result.causes,
          .is_brief = is_brief || result.causes.empty(),
          .story = is_brief ? std::vector<std::string>() : result.story,
          .covered = result.covered,
          .help = result.help,
          .fix = result.fix,
          .identity = result.identity() + (result.cluster.empty() ? "" : " in " + result.cluster)};
}

std::vector<Remark> remarks_on(std::span<const Result> results) {
  std::vector<Remark> remarks;
  // What a base brings to several clusters is told once.
  std::map<std::tuple<Level, std::string, std::uint32_t>, std::size_t> positions;
  std::vector<std::vector<std::string>> clusters;
  for (const verifier::SameCause& finding : verifier::group_by_cause(results)) {
    Remark remark = remark_on(*finding.front());
    remark.others = name_others(finding);
    const std::string& cluster = finding.front()->cluster;
    const auto [known, is_new] =
        positions.try_emplace({remark.level, remark.str(), remark.span().line}, remarks.size());
    if (!is_new && !cluster.empty()) {
      clusters[known->second].push_back(ticked(cluster));
      continue;
    }
    remarks.push_back(std::move(remark));
    clusters.emplace_back(cluster.empty() ? 0 : 1, ticked(cluster));
  }
  for (auto&& [remark, names] : std::views::zip(remarks, clusters)) {
    if (!names.empty()) remark.message = fmt::format("in {}, {}", join_words(names), remark.message);
  }
  return remarks;
}

std::vector<Remark> remarks_on(const Diagnostics& diagnostics) {
  std::vector<Remark> remarks;
  remarks.reserve(diagnostics.all().size());
  for (const Diagnostic& problem : diagnostics.all()) {
    remarks.push_back({.level = problem.level,
                       .code = std::string(spell(problem.code)),
                       .message = problem.message,
                       .labels = problem.labels,
                       .help = problem.help});
  }
  return remarks;
}

Columns columns_of(Span span, const Sources& sources) {
  const std::uint32_t begin = std::max(span.column, 1U) - 1;
  const std::optional<std::string_view> line = sources.line(span.file, span.line);
  if (!line) return {begin, begin + span.length};
  const auto units_in = [](std::string_view text) {
    std::uint32_t units = 0;
    for (const char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      units +=
          static_cast<std::uint32_t>((byte & 0xC0U) != 0x80U) + static_cast<std::uint32_t>(byte >= 0xF0U);
    }
    return units;
  };
  return {units_in(line->substr(0, begin)), units_in(line->substr(0, std::size_t{begin} + span.length))};
}

}  // namespace kueuec::reports
