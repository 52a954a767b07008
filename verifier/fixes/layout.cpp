#include "verifier/fixes/layout.h"

#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text_edit.h"

namespace kueuec::fixes {
namespace {

constexpr std::string_view spaces = " \t";
constexpr std::string_view openers = "{[(";
constexpr std::string_view closers = "}])";

/// In a plain scalar of YAML, a quote or a `#` is a character like any other.
bool is_inside_a_word(std::string_view text, std::size_t at) { return at > 0 && llvm::isAlnum(text[at - 1]); }

bool starts_comment(std::string_view text, std::size_t at) {
  return char_at(text, at) == '#' && !is_inside_a_word(text, at);
}

/// Past a string, or else one character. A doubled `'` is taken for two strings, which ends the same.
std::size_t skip_token(std::string_view text, std::size_t at) {
  const char quote = text[at];
  if ((quote != '"' && quote != '\'') || is_inside_a_word(text, at)) return at + 1;
  for (++at; at < text.size() && text[at] != quote; ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// A statement of the language goes on after these.
bool awaits_more(std::string_view entry) {
  return entry.ends_with(',') || entry.ends_with(" and") || entry.ends_with(" or");
}

}  // namespace

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(spaces, at), text.size());
}

std::size_t skip_blanks(std::string_view text, std::size_t at) {
  while (at < text.size() && (llvm::isSpace(text[at]) || starts_comment(text, at)))
    at = text[at] == '#' ? line_end(text, at) : at + 1;
  return at;
}

std::size_t skip_item(std::string_view text, std::size_t at) {
  for (std::ptrdiff_t depth = 0; at < text.size(); at = skip_blanks(text, at)) {
    if (openers.contains(text[at])) ++depth;
    if (closers.contains(text[at])) --depth;
    at = skip_token(text, at);
    if (depth <= 0) break;
  }
  return at;
}

Range entry_at(std::string_view text, std::size_t at, std::string_view separators) {
  Range entry{at, at};
  while (at < text.size() && !closers.contains(text[at]) && !separators.contains(text[at])) {
    entry.end = skip_item(text, at);
    at = skip_blanks(text, entry.end);
    if (separators.contains('\n') && text.substr(entry.end, at - entry.end).contains('\n') &&
        !awaits_more(text.substr(entry.begin, entry.end - entry.begin)))
      break;
  }
  return entry;
}

std::vector<Range> entries_in(std::string_view text, std::size_t open, std::string_view separators) {
  std::vector<Range> entries;
  for (std::size_t at = skip_blanks(text, open + 1); at < text.size() && !closers.contains(text[at]);) {
    const bool is_separator = separators.contains(text[at]);
    at = skip_blanks(text, is_separator ? at + 1 : entries.emplace_back(entry_at(text, at, separators)).end);
  }
  return entries;
}

std::string_view indentation_at(std::string_view text, std::size_t at) {
  const std::size_t start = line_start(text, at);
  return text.substr(start, skip_spaces(text, start) - start);
}

bool is_first_on_its_line(std::string_view text, std::size_t at) {
  const std::size_t before = text.substr(0, at).find_last_not_of(spaces);
  return before == std::string_view::npos || text[before] == '\n';
}

}  // namespace kueuec::fixes
