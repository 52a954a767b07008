#include "cli/report.h"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"
#include "verifier/findings.h"
#include "verifier/fixes/fix.h"

namespace kueuec::cli {
namespace {

using verifier::Result;
using verifier::Verdict;

/// `shown` has the text of the fixes so far, since one change can mend findings of several causes.
std::string render(const verifier::Fix& fix, const TextRenderer& renderer, std::set<std::string>& shown) {
  std::string text = renderer.footnote("fix", fix.words + " (verified)") + renderer.diff(fix.edits);
  for (const std::string& caveat : fix.caveats) text += renderer.footnote("note", caveat);
  return shown.insert(text).second ? text : renderer.footnote("fix", fix.words + " (as above)");
}

std::string render(const verifier::SameCause& finding, const TextRenderer& renderer,
                   std::set<std::string>& fixes_shown) {
  const Result& result = *finding.front();
  std::string text = renderer.headline(result.level, spell(result.check), result.message);
  // A note is worth a line and a place, and no more.
  const bool is_brief = result.level == Level::Note || result.verdict == Verdict::Unknown;
  text += is_brief || result.causes.empty() ? renderer.place(result.span) : renderer.excerpts(result.causes);
  for (std::size_t index = 0; !is_brief && index < result.story.size(); ++index)
    text += fmt::format("{:>4}. {}\n", index + 1, printable(result.story[index]));

  std::vector<std::string> others;
  std::set<std::string> told = {result.subject.substr(0, result.subject.find(':'))};
  for (const Result* other : std::span(finding).subspan(1)) {
    // The subject of a finding about resources is `queue:resources`, and the message has named the resources.
    const std::string name = other->subject.substr(0, other->subject.find(':'));
    if (other->message != result.message && told.insert(name).second) others.push_back(ticked(name));
  }
  if (!others.empty()) text += renderer.footnote("note", "the same goes for " + join_words(others));
  if (!result.help.empty()) text += renderer.footnote("help", result.help);
  if (result.fix) text += render(*result.fix, renderer, fixes_shown);
  return text + '\n';
}

std::string summarise(const verifier::Report& report) {
  std::vector<std::string> checks;
  for (std::span<const Result> rest = report.results; !rest.empty();) {
    const auto of_check = std::span(rest.begin(), std::ranges::find_if(rest, [&](const Result& result) {
                                      return result.check != rest.front().check;
                                    }));
    std::vector<std::string> counts;
    for (const Verdict verdict : {Verdict::Proved, Verdict::Violated, Verdict::Unknown}) {
      const auto has_it = [&](const Result& result) {
        return result.verdict == verdict && result.allowed.empty();
      };
      if (const auto count = std::ranges::count_if(of_check, has_it); count > 0)
        counts.push_back(fmt::format("{} {}", count, spell(verdict)));
    }
    if (const auto count =
            std::ranges::count_if(of_check, std::not_fn(&std::string::empty), &Result::allowed);
        count > 0)
      counts.push_back(fmt::format("{} allowed", count));
    checks.push_back(fmt::format("{}: {}", spell(rest.front().check), fmt::join(counts, ", ")));
    rest = rest.subspan(of_check.size());
  }
  return checks.empty() ? "" : fmt::format("{}\n", fmt::join(checks, "; "));
}

Value write_location(Span span, const Sources& sources) {
  if (!span.is_known()) return {};
  return Value::object({{"file", sources.name(span.file)}, {"line", span.line}, {"column", span.column}});
}

Value write_edit(const TextEdit& edit, const Sources& sources) {
  const Span begin = sources.span_at(edit.file, edit.begin, 0);
  const Span end = sources.span_at(edit.file, edit.end, 0);
  return Value::object({{"file", sources.name(edit.file)},
                        {"line", begin.line},
                        {"column", begin.column},
                        {"endLine", end.line},
                        {"endColumn", end.column},
                        {"text", edit.text}});
}

using FixSet = std::set<const verifier::Fix*>;

void write_fix(const verifier::Fix& fix, const Sources& sources, FixSet& fixes_written, Value& result) {
  std::string words = fix.words;
  for (const std::string& caveat : fix.caveats) words += "; " + caveat;
  result.at("fix") = std::move(words);
  // A thousand results can share a fix of a thousand edits.
  constexpr std::size_t max_repeated_edits = 50;
  if (!fixes_written.insert(&fix).second && fix.edits.size() > max_repeated_edits) return;
  for (const TextEdit& edit : fix.edits)
    result.at("edits").mutable_items().push_back(write_edit(edit, sources));
}

Value write_result(const Result& result, const Sources& sources, FixSet& fixes_written) {
  const auto write_cause = [&](const Label& label) {
    return Value::object({{"location", write_location(label.span, sources)}, {"text", label.text}});
  };
  Value written =
      Value::object({{"check", spell(result.check)},
                     {"subject", result.subject},
                     {"subjectKind", spell(result.subject_kind)},
                     {"verdict", spell(result.verdict)},
                     {"level", spell(result.level)},
                     {"allowed", unless_empty(result.allowed)},
                     {"message", result.help.empty() ? result.message : result.message + "; " + result.help},
                     {"location", write_location(result.span, sources)},
                     {"story", write_list(result.story, std::identity())},
                     {"causes", write_list(result.causes, write_cause)}});
  if (result.fix) write_fix(*result.fix, sources, fixes_written, written);
  if (!result.trace.is_null()) written.at("trace") = result.trace;
  return written;
}

}  // namespace

std::string report_as_text(const verifier::Report& report, const TextRenderer& renderer) {
  std::string text;
  std::set<std::string> fixes_shown;
  for (const verifier::SameCause& finding : group_by_cause(report))
    text += render(finding, renderer, fixes_shown);
  text += summarise(report);
  for (const std::string& note : report.notes) text += fmt::format("note: {}\n", printable(note));
  return text + fmt::format("assuming: {}\n", fmt::join(report.assumptions, "; "));
}

std::string report_as_json(const verifier::Report& report, const Sources& sources) {
  Value document;
  Value::Array& results = document.at("results").mutable_items();
  FixSet fixes_written;
  for (const Result& result : report.results) results.push_back(write_result(result, sources, fixes_written));
  document.at("notes") = Value::Array(report.notes.begin(), report.notes.end());
  document.at("assumptions") = Value::Array(report.assumptions.begin(), report.assumptions.end());
  return to_pretty_json(document);
}

ExitStatus exit_status_of(const verifier::Report& report) {
  if (report.has_error(Verdict::Violated)) return ExitStatus::No;
  return report.has_error(Verdict::Unknown) ? ExitStatus::Undecided : ExitStatus::Fine;
}

}  // namespace kueuec::cli
