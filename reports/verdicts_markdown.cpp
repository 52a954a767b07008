#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "reports/markup.h"
#include "reports/verdicts.h"

namespace kueuec::reports {
namespace {

std::string render(const Remark& remark, const Sources& sources) {
  const TextRenderer renderer(sources);
  std::string text =
      fmt::format("**{}** ({}): {}", spell(remark.level), remark.code, escape_markdown(remark.message));
  if (remark.span().is_known()) text += " \u2014 " + escape_markdown(ticked(sources.location(remark.span())));
  text += "\n\n";
  for (std::size_t index = 0; index < remark.story.size(); ++index) {
    text += fmt::format("{}. {}\n{}", index + 1, escape_markdown(remark.story[index]),
                        index + 1 == remark.story.size() ? "\n" : "");
  }
  const auto add = [&](std::string_view title, std::string_view line) {
    if (!line.empty()) text += fmt::format("{}: {}.\n\n", title, escape_markdown(line));
  };
  add("Note", remark.others);
  add("Covered", remark.covered);
  add("Help", remark.help);
  std::string lines = remark.is_brief ? "" : renderer.excerpts(remark.labels);
  if (remark.fix) {
    add(fmt::format("Verified {}", remark.fix->title()), remark.fix->words);
    for (const auto& [title, line] : notes_on(*remark.fix, true))
      add(llvm::toUpper(title.front()) + std::string(title.substr(1)), line);
    if (!remark.fix->edits.empty()) lines += "\nThe fix:\n" + renderer.diff(remark.fix->edits);
  }
  if (!lines.empty())
    text += "<details><summary>Lines</summary>\n\n" + markdown_block(lines) + "\n</details>\n\n";
  return text;
}

}  // namespace

std::string as_markdown(std::span<const Remark> remarks, const Sources& sources, std::size_t max_bytes) {
  std::string text;
  for (; !remarks.empty(); remarks = remarks.subspan(1)) {
    const std::string next = render(remarks.front(), sources);
    if (text.size() + next.size() > max_bytes)
      return text + fmt::format("Not shown: {}.\n\n", count_by_level(remarks));
    text += next;
  }
  return text;
}

std::string small_print_as_markdown(std::string_view text) {
  std::string markdown;
  for (const std::string_view line : llvm::split(text, '\n')) {
    if (!line.empty()) markdown += fmt::format("<sub>{}</sub><br>\n", escape_markdown(line));
  }
  return markdown;
}

std::string as_markdown(const Verdicts& verdicts) {
  constexpr std::size_t max_bytes = 55'000;
  std::vector<Remark> remarks = remarks_on(verdicts.diagnostics);
  remarks.append_range(remarks_on(verdicts.report.results));
  std::ranges::stable_sort(remarks, std::greater(), &Remark::level);
  return fmt::format("### kueuec verify: {}\n\n",
                     remarks.empty() ? "nothing to report" : count_by_level(remarks)) +
         as_markdown(remarks, verdicts.sources, max_bytes) +
         small_print_as_markdown(summarise(verdicts.report) +
                                 small_print(verdicts.report.notes, verdicts.report.assumptions));
}

}  // namespace kueuec::reports
