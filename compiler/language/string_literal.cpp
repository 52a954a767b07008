#include "compiler/language/string_literal.h"

namespace kueuec::language {

std::optional<std::string> unquote(std::string_view literal, Span span, Diagnostics& diagnostics) {
  constexpr std::string_view escapes = R"("\$nt)";
  constexpr std::string_view meanings = "\"\\$\n\t";
  const auto pair_at = [&](std::size_t offset) {
    return Span{span.file, span.line, span.column + static_cast<std::uint32_t>(offset), 2};
  };

  std::string text;
  for (std::size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal.substr(i).starts_with("${")) {
      diagnostics
          .error(Code::Unsupported, pair_at(i), "string interpolation is not supported in this version")
          .with_help(R"(for the characters themselves, write `\${`)");
      return std::nullopt;
    }
    if (literal[i] != '\\') {
      text += literal[i];
      continue;
    }
    const std::size_t escape = escapes.find(literal[i + 1]);
    if (escape == std::string_view::npos) {
      diagnostics.error(Code::Syntax, pair_at(i), "unknown escape in a string")
          .with_help(R"(the escapes are `\"`, `\\`, `\$`, `\n` and `\t`)");
      return std::nullopt;
    }
    text += meanings[escape];
    ++i;
  }
  return text;
}

}  // namespace kueuec::language
