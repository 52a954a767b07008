// JUnit's XML: a suite for each check, and a case for each subject.

#include <map>

#include <fmt/format.h>

#include "reports/markup.h"
#include "reports/verdicts.h"

namespace kueuec::reports {
namespace {

using verifier::Result;
using verifier::Verdict;

class Suite {
 public:
  /// `outcome` is the name of an element, or empty for a case that passes.
  void add(std::string_view check, std::string_view name, std::string_view outcome, const Remark& remark,
           const Sources& sources) {
    ++cases_;
    ++outcomes_[outcome];
    xml_ += fmt::format(R"(    <testcase classname="kueuec.{}" name="{}")", check, escape_xml(name));
    if (const Span span = remark.span(); span.is_known())
      xml_ += fmt::format(R"( file="{}" line="{}")", escape_xml(sources.name(span.file)), span.line);
    if (outcome.empty()) {
      xml_ += "/>\n";
      return;
    }
    const std::string message =
        outcome == "system-out" ? "" : fmt::format(R"( message="{}")", escape_xml(remark.message));
    xml_ += fmt::format(">\n      <{0}{1}>{2}</{0}>\n    </testcase>\n", outcome, message,
                        escape_xml(as_text({&remark, 1}, TextRenderer(sources))));
  }

  std::string xml(std::string_view name) {
    return fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}  "
        "</testsuite>\n",
        name, cases_, outcomes_["failure"], outcomes_["error"], outcomes_["skipped"], xml_);
  }

 private:
  std::string xml_;
  std::size_t cases_ = 0;
  std::map<std::string_view, std::size_t> outcomes_;
};

std::string_view outcome_of(const Result& result, std::optional<Level> fail_on) {
  if (result.verdict() == Verdict::Proved) return "";
  if (fails(result, fail_on)) return result.verdict() == Verdict::Violated ? "failure" : "error";
  return result.is_silenced() || result.verdict() == Verdict::Unknown ? "skipped" : "system-out";
}

}  // namespace

std::string as_junit(const Verdicts& verdicts) {
  const Sources& sources = verdicts.sources;
  Suite input;
  for (const Remark& remark : remarks_on(verdicts.diagnostics)) {
    input.add("input", fmt::format("{} {}", remark.code, sources.location(remark.span())),
              remark.level == Level::Error ? "error" : "system-out", remark, sources);
  }
  if (!verdicts.diagnostics.has_errors()) input.add("input", "the policy loads", "", {}, sources);
  std::map<Check, Suite> suites;
  for (const Result& result : verdicts.report.results) {
    const std::string_view check = spell(result.check);
    Remark remark = remark_on(result);
    if (result.is_silenced())
      remark.help = result.is_in_baseline ? "it is in the baseline" : "it is allowed: " + result.allowed;
    suites[result.check].add(check, remark.identity.substr(check.size() + 1),
                             outcome_of(result, verdicts.fail_on), remark, sources);
  }
  std::string xml =
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"kueuec\">\n" + input.xml("input");
  for (auto& [check, suite] : suites) xml += suite.xml(spell(check));
  return xml + "</testsuites>\n";
}

}  // namespace kueuec::reports
