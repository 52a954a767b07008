#include "compiler/language/scanner.h"

#include <algorithm>

#include <KqLexer.h>
#include <KqParser.h>
#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/language/bounds.h"

namespace kueuec::language {
namespace {

using antlr4::Token;
using grammar::KqParser;

/// ANTLR counts code points, and spans count bytes. With one placeholder for each byte outside ASCII they
/// agree, and nothing is lost, since a token's text is taken from the file.
std::string masked(std::string text) {
  std::ranges::replace_if(text, [](char byte) { return static_cast<unsigned char>(byte) > 0x7F; }, '\x7F');
  return text;
}

/// Prepares tokens for the parser, and checks what must hold before it is safe to run.
///
/// A line end is kept only where it can end a statement or an entry of a record, and one is supplied before
/// `}` and the end of the file. So the grammar can ask for exactly one after each.
class Scanner {
 public:
  Scanner(const TokenText& text, Diagnostics& diagnostics) : text_(text), diagnostics_(&diagnostics) {}

  /// Nothing if the brackets do not balance or a limit is exceeded.
  std::optional<Tokens> scan(antlr4::Lexer& lexer) && {
    for (bool at_end = false; !at_end;) {
      std::unique_ptr<Token> token = lexer.nextToken();
      const std::size_t type = token->getType();
      at_end = type == Token::EOF;
      if (type == KqParser::COMMENT || (type == KqParser::LINE_END && !can_end_here())) continue;
      if ((at_end || type == KqParser::CLOSE_BRACE) && can_end_here()) supply_line_end(*token);
      if (report_bad_token(*token, text_, *diagnostics_) && type != KqParser::STRAY)
        may_hide_brackets_ = true;
      if (!is_within_limits(*token) || !track_brackets(*token)) return std::nullopt;
      tokens_.push_back(std::move(token));
    }
    return std::move(tokens_);
  }

 private:
  bool can_end_here() const {
    if (tokens_.empty() || (!open_.empty() && open_.back()->getType() != KqParser::OPEN_BRACE)) return false;
    switch (tokens_.back()->getType()) {
      case KqParser::LINE_END:
      case KqParser::SEMICOLON:
      case KqParser::COMMA:
      case KqParser::OPEN_BRACE:
      case KqParser::PLUS:
      case KqParser::MINUS:
      case KqParser::STAR:
      case KqParser::SLASH:
      case KqParser::AND:
      case KqParser::OR: return false;
      default: return true;
    }
  }

  void supply_line_end(Token& next) {
    auto line_end = std::make_unique<antlr4::CommonToken>(&next);
    line_end->setType(KqParser::LINE_END);
    tokens_.push_back(std::move(line_end));
  }

  bool is_within_limits(const Token& token) {
    if (tokens_.size() > max_tokens)
      return exceed(token, fmt::format("a file can hold {} tokens", max_tokens));
    if (text_.of(token).size() > max_token_bytes)
      return exceed(token, fmt::format("a name, number or string can be {} bytes long", max_token_bytes));
    return true;
  }

  bool exceed(const Token& token, std::string_view limit) {
    diagnostics_->error(Code::LimitExceeded, text_.span(token), fmt::format("{} at most", limit));
    return false;
  }

  bool track_brackets(const Token& token) {
    switch (token.getType()) {
      case KqParser::OPEN_BRACE:
      case KqParser::OPEN_BRACKET:
      case KqParser::OPEN_PAREN:
        open_.push_back(&token);
        return open_.size() <= max_depth ||
               exceed(token, fmt::format("brackets can nest {} deep", max_depth));
      case KqParser::CLOSE_BRACE: return close(KqParser::OPEN_BRACE, token);
      case KqParser::CLOSE_BRACKET: return close(KqParser::OPEN_BRACKET, token);
      case KqParser::CLOSE_PAREN: return close(KqParser::OPEN_PAREN, token);
      case Token::EOF: return open_.empty() || unbalanced(token);
      default: return true;
    }
  }

  bool close(std::size_t opener, const Token& token) {
    if (open_.empty() || open_.back()->getType() != opener) return unbalanced(token);
    open_.pop_back();
    return true;
  }

  bool unbalanced(const Token& token) {
    if (may_hide_brackets_) return false;
    const std::string found = ticked(text_.of(token));
    if (open_.empty()) {
      diagnostics_->error(Code::Syntax, text_.span(token), fmt::format("this {} closes nothing", found));
      return false;
    }
    Diagnostic& error =
        diagnostics_->error(Code::Syntax, text_.span(*open_.back()),
                            fmt::format("this `{}` is never closed", text_.of(*open_.back())));
    if (token.getType() != Token::EOF) error.label(text_.span(token), found + " does not match it");
    return false;
  }

  TokenText text_;
  Diagnostics* diagnostics_;
  Tokens tokens_;
  std::vector<const Token*> open_;
  /// A broken string or comment may have swallowed a bracket, which is then not a second mistake.
  bool may_hide_brackets_ = false;
};

}  // namespace

void scan(const TokenText& text, Diagnostics& diagnostics, llvm::function_ref<void(Tokens)> take) {
  antlr4::ANTLRInputStream input(masked(std::string(text.all())));
  grammar::KqLexer lexer(&input);
  lexer.removeErrorListeners();
  if (std::optional<Tokens> tokens = Scanner(text, diagnostics).scan(lexer)) take(std::move(*tokens));
}

std::vector<std::string_view> split_into_tokens(std::string_view text) {
  antlr4::ANTLRInputStream input(masked(std::string(text)));
  grammar::KqLexer lexer(&input);
  lexer.removeErrorListeners();
  std::vector<std::string_view> tokens;
  for (auto token = lexer.nextToken(); token->getType() != Token::EOF; token = lexer.nextToken())
    tokens.push_back(text.substr(token->getStartIndex(), token->getStopIndex() + 1 - token->getStartIndex()));
  return tokens;
}

}  // namespace kueuec::language
