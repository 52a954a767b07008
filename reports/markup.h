#pragma once

// Keeping users' text as text. Each of these also escapes what `printable` does.

#include <string>
#include <string_view>

namespace kueuec::reports {

/// For the content or an attribute of XML and HTML. Line ends stay.
std::string escape_xml(std::string_view text);
/// The same, with what is in backticks as `<code>`.
std::string message_as_html(std::string_view message);

/// For one line or one flavor resource. What is in backticks stays code, and nothing else is markup, a link
/// or a mention.
std::string escape_markdown(std::string_view message);
std::string markdown_block(std::string_view text);

}  // namespace kueuec::reports
