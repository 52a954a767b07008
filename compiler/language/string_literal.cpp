#include "compiler/language/string_literal.h"

#include <llvm/ADT/StringExtras.h>

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

Span part_of(Span span, std::size_t offset, std::size_t length) {
  return {span.file, span.line, span.column + static_cast<std::uint32_t>(offset),
          static_cast<std::uint32_t>(length)};
}

/// `name` or `name.member.member`
std::optional<Expression> read_path(llvm::StringRef text, Span span) {
  Expression path{Kind::Path, span};
  for (const llvm::StringRef word : llvm::split(text, '.')) {
    if (!is_word(word)) return std::nullopt;
    path.operands.push_back({path.operands.empty() ? Kind::Word : Kind::Member,
                             part_of(span, word.data() - text.data(), word.size()), word.str()});
  }
  return path.operands.size() == 1 ? std::move(path.operands.front()) : std::move(path);
}

/// Adds what the escape at the start of `text` stands for, and returns its length. Zero if it is none.
std::size_t read_escape(llvm::StringRef text, std::string& meaning) {
  constexpr std::string_view escapes = R"("\$nt)";
  constexpr std::string_view meanings = "\"\\$\n\t";
  if (const std::size_t escape = escapes.find(text[1]); escape != std::string_view::npos) {
    meaning += meanings[escape];
    return 2;
  }
  std::uint8_t code = 0;
  if (text[1] != 'x' || text.size() < 4 || !llvm::tryGetHexFromNibbles(text[2], text[3], code) || code > 0x7F)
    return 0;
  meaning += static_cast<char>(code);
  return 4;
}

}  // namespace

std::optional<Expression> read_string(std::string_view literal, Span span, Diagnostics& diagnostics) {
  Expression whole{Kind::Template, span};
  Expression piece{Kind::String, span};
  for (std::size_t at = 1; at + 1 < literal.size();) {
    const llvm::StringRef rest = literal.substr(at, literal.size() - 1 - at);
    if (rest.starts_with("${")) {
      const std::size_t end = std::min(rest.find('}'), rest.size());
      std::optional<Expression> path = read_path(rest.slice(2, end), part_of(span, at + 2, end - 2));
      if (!path || end == rest.size()) {
        diagnostics
            .error(Code::Syntax, part_of(span, at, 2), "`${` must be followed by a name or a member, and `}`")
            .with_help(R"(name anything else with `let` first; for the characters themselves, write `\${`)");
        return std::nullopt;
      }
      if (!piece.text.empty()) whole.operands.push_back(std::exchange(piece, {Kind::String, span}));
      whole.operands.push_back(std::move(*path));
      at += end + 1;
    } else if (!rest.starts_with('\\')) {
      piece.text += literal[at++];
    } else if (const std::size_t length = read_escape(rest, piece.text); length > 0) {
      at += length;
    } else {
      diagnostics.error(Code::Syntax, part_of(span, at, 2), "unknown escape in a string")
          .with_help(R"(the escapes are `\"`, `\\`, `\$`, `\n`, `\t`, and `\x00` to `\x7f`)");
      return std::nullopt;
    }
  }
  if (whole.operands.empty()) return piece;
  if (!piece.text.empty()) whole.operands.push_back(std::move(piece));
  return whole;
}

bool is_word(std::string_view name) {
  const auto is_tame = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; };
  return !name.empty() && !llvm::isDigit(name.front()) && name.front() != '-' && name.back() != '-' &&
         std::ranges::all_of(name, is_tame) &&
         !std::ranges::contains(spelled_as("and", "or", "not", "if"), name);
}

}  // namespace kueuec::language
