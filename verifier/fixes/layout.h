#pragma once

// Finding one's way in text that is known to parse. The language, flow YAML and JSON agree on brackets,
// strings and comments.

#include <cstddef>
#include <string_view>
#include <vector>

namespace kueuec::fixes {

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The character there, or zero past the end.
inline char char_at(std::string_view text, std::size_t at) { return at < text.size() ? text[at] : '\0'; }

/// Past spaces, and within the line.
std::size_t skip_spaces(std::string_view text, std::size_t at);
/// Past spaces, line ends and comments.
std::size_t skip_blanks(std::string_view text, std::size_t at);
/// Past a string, a pair of brackets with all that they hold, or else one character.
std::size_t skip_item(std::string_view text, std::size_t at);

/// From `at` to the last item before one of the `separators` or a closing bracket.
Range entry_at(std::string_view text, std::size_t at, std::string_view separators);
/// The entries between the bracket at `open` and its partner.
std::vector<Range> entries_in(std::string_view text, std::size_t open, std::string_view separators);

/// The spaces with which the line that holds `at` begins.
std::string_view indentation_at(std::string_view text, std::size_t at);
bool is_first_on_its_line(std::string_view text, std::size_t at);

}  // namespace kueuec::fixes
