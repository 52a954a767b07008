#include "compiler/base/diagnostic_text.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"

namespace kueuec {
namespace {

constexpr std::size_t max_shown = 50;
// A minified file is one long line, of which only the neighbourhood of the span is worth showing.
constexpr std::size_t max_context = 90;

constexpr std::string_view bold = "1";
constexpr std::string_view blue = "1;34";
constexpr std::string_view green = "32";
constexpr std::string_view red = "31";

std::string_view style_of(Level level) {
  switch (level) {
    case Level::Error: return "1;31";
    case Level::Warning: return "1;33";
    case Level::Note: return "1;36";
  }
  std::unreachable();
}

std::size_t width_of(std::string_view text) {
  const std::string shown = printable(text);
  return static_cast<std::size_t>(std::ranges::count_if(shown, [](char c) { return (c & 0xC0) != 0x80; }));
}

/// Each label is followed by the places that it was expanded from, unless an earlier one has shown them.
std::vector<Label> with_expansions(std::span<const Label> labels, const Sources& sources) {
  constexpr std::size_t max_sites = 8;
  std::vector<Label> all;
  std::vector<ExpansionId> shown;
  for (const Label& label : labels) {
    all.push_back(label);
    for (ExpansionId site = label.span.expansion;
         is_set(site) && !std::ranges::contains(shown, site) && shown.size() < max_sites;
         site = all.back().span.expansion) {
      shown.push_back(site);
      all.push_back(sources.expansion(site));
    }
  }
  return all;
}

struct DiffLine {
  FileId file;
  /// Zero for a line that is put in.
  std::uint32_t number;
  char mark;
  std::string text;
};

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const llvm::StringRef line : llvm::split(text, '\n')) lines.emplace_back(line.rtrim('\r'));
  return lines;
}

/// Where the text that is shown for an edit begins and ends: with its lines, or sooner if those are long.
std::pair<std::size_t, std::size_t> surroundings(std::string_view text, const TextEdit& edit) {
  const std::size_t first = edit.begin - std::min(edit.begin, max_context);
  return {first + line_start(text.substr(first), edit.begin - first),
          line_end(text.substr(0, edit.end + max_context), edit.end)};
}

/// Takes from `edits` the first, and those that share a line with it.
void add_hunk(const Sources& sources, std::span<const TextEdit>& edits, std::vector<DiffLine>& lines) {
  const FileId file = edits.front().file;
  const std::string_view text = sources.text(file);
  auto [begin, end] = surroundings(text, edits.front());
  std::size_t count = 1;
  for (; count < edits.size() && edits[count].file == file && edits[count].begin <= end; ++count)
    end = surroundings(text, edits[count]).second;
  const std::string lead = begin > 0 && text[begin - 1] != '\n' ? "..." : "";
  const std::string tail = end < text.size() && text[end] != '\n' && text[end] != '\r' ? "..." : "";
  const std::string_view shown = text.substr(begin, end - begin);
  const std::string before = lead + std::string(shown) + tail;
  const std::string after = lead + apply_edits(shown, edits.first(count), begin) + tail;
  edits = edits.subspan(count);

  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  const auto [removed, added] = std::ranges::mismatch(old_lines, new_lines);
  std::uint32_t number = sources.span_at(file, begin, 0).line;
  for (auto line = old_lines.begin(); line != old_lines.end(); ++line)
    lines.push_back({file, number++, line < removed ? '|' : '-', std::string(*line)});
  for (auto line = added; line != new_lines.end(); ++line)
    lines.push_back({file, 0, '+', std::string(*line)});
}

}  // namespace

std::string TextRenderer::render(const Diagnostics& diagnostics) const {
  const std::span<const Diagnostic> all = diagnostics.all();
  std::string text;
  for (const Diagnostic& diagnostic : all.first(std::min(all.size(), max_shown))) {
    text +=
        headline(diagnostic.level, spell(diagnostic.code), diagnostic.message) + excerpts(diagnostic.labels);
    if (!diagnostic.help.empty()) text += footnote("help", diagnostic.help);
    text += '\n';
  }
  if (all.size() > max_shown) text += fmt::format("... and {} more\n", all.size() - max_shown);
  return text;
}

std::string TextRenderer::headline(Level level, std::string_view code, std::string_view message) const {
  return paint(style_of(level), fmt::format("{}[{}]", spell(level), code)) +
         paint(bold, ": " + printable(message)) + '\n';
}

std::string TextRenderer::place(Span span) const {
  return span.is_known() ? fmt::format("  {} {}:{}\n", paint(blue, "-->"),
                                       printable(sources_->location(span)), span.column)
                         : "";
}

std::string TextRenderer::excerpts(std::span<const Label> labels) const {
  const std::vector<Label> all = with_expansions(labels, *sources_);
  std::size_t gutter = 2;
  for (const Label& label : all) gutter = std::max(gutter, fmt::formatted_size("{}", label.span.line));

  std::string text;
  const Label* previous = nullptr;
  for (const Label& label : all) {
    const Span span = label.span;
    if (!span.is_known()) continue;
    const bool has_text = sources_->line(span.file, span.line).has_value();
    if (!previous || previous->span.file != span.file || !has_text) {
      text += fmt::format("{:{}}{} {}:{}", "", gutter, paint(blue, "-->"),
                          printable(sources_->location(span)), span.column);
      text += has_text || label.text.empty() ? "\n" : fmt::format(": {}\n", printable(label.text));
    }
    if (has_text) text += excerpt(label, previous ? '-' : '^', gutter);
    previous = &label;
  }
  return text;
}

std::string TextRenderer::excerpt(const Label& label, char underline, std::size_t gutter) const {
  const std::string_view line = *sources_->line(label.span.file, label.span.line);
  const std::size_t begin = std::min<std::size_t>(std::max(label.span.column, 1U) - 1, line.size());
  const std::size_t first = begin - std::min(begin, max_context);
  const std::string_view shown = line.substr(first, begin - first + max_context);
  const std::string_view before = shown.substr(0, begin - first);
  const std::string_view marked = shown.substr(before.size(), label.span.length);
  const std::string_view lead = first > 0 ? "..." : "";
  const std::string_view tail = first + shown.size() < line.size() ? "..." : "";

  std::string marks(std::max<std::size_t>(width_of(marked), 1), underline);
  if (!label.text.empty()) marks += ' ' + printable(label.text);
  return fmt::format("{} {}{}{}\n{} {:{}}{}\n", paint(blue, fmt::format("{:>{}} |", label.span.line, gutter)),
                     lead, printable(shown), tail, paint(blue, fmt::format("{:{}} |", "", gutter)), "",
                     lead.size() + width_of(before), paint(blue, marks));
}

std::string TextRenderer::footnote(std::string_view title, std::string_view text) const {
  return fmt::format("   {} {}: {}\n", paint(blue, "="), paint(bold, title), printable(text));
}

std::string TextRenderer::diff(std::span<const TextEdit> edits) const {
  constexpr std::size_t max_lines = 12;
  constexpr std::size_t max_width = 4 * max_context;
  std::vector<DiffLine> lines;
  while (!edits.empty() && lines.size() < max_lines) add_hunk(*sources_, edits, lines);
  // The last hunk is shown whole, unless it is long by itself.
  const std::size_t shown = std::min(lines.size(), 2 * max_lines);
  std::size_t gutter = 2;
  for (const DiffLine& line : lines) gutter = std::max(gutter, fmt::formatted_size("{}", line.number));

  std::string text;
  FileId file = no_id<FileId>;
  for (const DiffLine& line : std::span(lines).first(shown)) {
    if (std::exchange(file, line.file) != line.file) {
      text += fmt::format("{:{}}{} {}\n", "", gutter, paint(blue, "-->"),
                          printable(sources_->location({line.file, line.number})));
    }
    const std::string content =
        printable(line.text.substr(0, max_width)) + (line.text.size() > max_width ? "..." : "");
    text += paint(blue, fmt::format("{:>{}} ", line.number > 0 ? std::to_string(line.number) : "", gutter));
    text += line.mark == '|'
                ? paint(blue, "| ") + content
                : paint(line.mark == '+' ? green : red, fmt::format("{} {}", line.mark, content));
    text += '\n';
  }
  std::vector<std::string> rest;
  if (shown < lines.size()) rest.push_back(count_of(lines.size() - shown, "more line"));
  if (!edits.empty()) rest.push_back(count_of(edits.size(), "more edit"));
  if (!rest.empty())
    text += fmt::format("{:{}} ... and {}; `--format json` has all\n", "", gutter, join_words(rest));
  return text;
}

std::string TextRenderer::paint(std::string_view style, std::string_view text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

std::string first_error(const Diagnostics& diagnostics, const Sources& sources) {
  const auto error = std::ranges::find(diagnostics.all(), Level::Error, &Diagnostic::level);
  if (error == diagnostics.all().end()) return "";
  if (error->labels.empty()) return printable(error->message);
  return printable(fmt::format("{}: {}", sources.location(error->labels.front().span), error->message));
}

}  // namespace kueuec
