#include "compiler/language/parse.h"

#include <algorithm>

#include <KqLexer.h>
#include <KqParser.h>
#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/language/bounds.h"
#include "compiler/language/string_literal.h"
#include "compiler/language/syntax_errors.h"

namespace kueuec::language {
namespace {

using antlr4::Token;
using grammar::KqParser;
using Kind = ast::Expression::Kind;
using Tokens = std::vector<std::unique_ptr<Token>>;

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

/// Turns a parse tree into the AST.
class Builder {
 public:
  Builder(const TokenText& text, Diagnostics& diagnostics) : text_(text), diagnostics_(&diagnostics) {}

  ast::Block statements(const std::vector<KqParser::StatementContext*>& trees) {
    ast::Block block;
    block.reserve(trees.size());
    const bool outer_has_bad_string = has_bad_string_;
    for (KqParser::StatementContext* tree : trees) {
      if (tree->exception) continue;
      has_bad_string_ = false;
      auto& content = dynamic_cast<antlr4::ParserRuleContext&>(*tree->children.front());
      ast::Statement statement{.head = {std::string(text_.of(*tree->start)), text_.span(*tree->start)},
                               .span = span(content),
                               .node = node(*tree)};
      if (!has_bad_string_) block.push_back(std::move(statement));
    }
    has_bad_string_ = outer_has_bad_string;
    return block;
  }

 private:
  Span span(const antlr4::ParserRuleContext& tree) const { return text_.span(*tree.start, *tree.stop); }

  template <Spelled E>
  E spelled(const Token* token) const {
    return *parse_spelling<E>(text_.of(*token));
  }

  ast::Block block(KqParser::BlockContext* tree) {
    return tree ? statements(tree->statement()) : ast::Block();
  }

  ast::Statement::Node node(KqParser::StatementContext& tree) {
    if (auto* it = tree.setting()) return setting(*it);
    if (auto* it = tree.declaration()) return declaration(*it);
    if (auto* it = tree.quota()) return ast::Quota{name(it->name()), block(it->block())};
    if (auto* it = tree.use()) {
      if (text_.of(*it->verb) == "use") return ast::Use{name(it->name())};
      return ast::Without{name(it->name())};
    }
    if (auto* it = tree.preempt()) return preempt(*it);
    if (auto* it = tree.scan())
      return ast::Scan{it->TRY() ? ScanChoice::TryNext : ScanChoice::Stop,
                       it->need()->BORROWING() != nullptr};
    if (auto* it = tree.prefer())
      return ast::Prefer{it->need()->BORROWING() ? FlavorPreference::Borrowing
                                                 : FlavorPreference::Preempting};
    if (auto* it = tree.only()) return ast::Only{expression(it->expression())};
    if (auto* it = tree.claim()) return claim(*it);
    if (auto* it = tree.external()) return ast::External{spelled<ExternalKind>(it->kind), name(it->name())};
    if (auto* it = tree.extension())
      return ast::Extension{spelled<ExternalKind>(it->kind), name(it->name()), block(it->block())};
    return ast::Import{name(*tree.importing()->stop)};
  }

  ast::Setting setting(KqParser::SettingContext& tree) {
    ast::Setting result{name(tree.name()), expression(tree.expression())};
    for (KqParser::LimitContext* limit : tree.limit()) {
      result.limits.push_back(
          {limit->BORROW() != nullptr, text_.span(*limit->kind), expression(limit->expression())});
    }
    return result;
  }

  ast::Declaration declaration(KqParser::DeclarationContext& tree) {
    ast::Declaration result{spelled<ast::Declaration::Kind>(tree.kind), name(tree.name())};
    if (auto* value = tree.expression()) result.value = expression(value);
    if (auto* parent = tree.membership()) result.parent = name(parent->name());
    result.body = block(tree.block());
    return result;
  }

  ast::Preempt preempt(KqParser::PreemptContext& tree) {
    ast::Preempt result;
    if (tree.BORROWERS())
      result.scope = tree.WHILE() ? PreemptionScope::BorrowersWhileBorrowing : PreemptionScope::Borrowers;
    if (auto* when = tree.expression()) result.when = expression(when);
    return result;
  }

  ast::Claim claim(KqParser::ClaimContext& tree) {
    ast::Claim result{text_.of(*tree.verb) == "allow", name(tree.name())};
    if (const KqParser::SubjectContext* subject = tree.subject()) {
      const auto part = [&](const KqParser::NameContext* it) {
        return it ? std::optional(name(it)) : std::nullopt;
      };
      result.subject = {name(subject->kind), part(subject->pattern), part(subject->resource),
                        part(subject->flavor)};
    }
    if (tree.comparison) {
      result.comparison = {spelled<Comparison>(tree.comparison), text_.span(*tree.comparison)};
      result.bound = expression(tree.bound);
    }
    if (tree.duration) result.duration = expression(tree.duration);
    if (tree.reason) result.reason = expression(tree.reason);
    return result;
  }

  ast::Name name(const KqParser::NameContext* tree) { return name(*tree->start); }

  ast::Name name(const Token& token) {
    const Span where = text_.span(token);
    if (token.getType() != KqParser::STRING) return {{std::string(text_.of(token)), where}};
    std::optional<std::string> value = unquote(text_.of(token), where, *diagnostics_);
    if (!value) has_bad_string_ = true;
    return {{std::move(value).value_or(""), where}, true};
  }

  template <class Tree>
  ast::Expression compound(Kind kind, const antlr4::ParserRuleContext& tree,
                           const std::vector<Tree*>& parts) {
    ast::Expression result{kind, span(tree)};
    result.operands.reserve(parts.size());
    for (Tree* part : parts) result.operands.push_back(expression(part));
    return result;
  }

  static ast::Expression wrap(Kind kind, Span where, ast::Expression operand) {
    ast::Expression result{kind, where};
    result.operands.push_back(std::move(operand));
    return result;
  }

  ast::Expression expression(KqParser::ExpressionContext* tree) {
    if (tree->children.size() == 1) return expression(tree->conjunction(0));
    return compound(Kind::Or, *tree, tree->conjunction());
  }

  ast::Expression expression(KqParser::ConjunctionContext* tree) {
    if (tree->children.size() == 1) return expression(tree->test(0));
    return compound(Kind::And, *tree, tree->test());
  }

  ast::Expression expression(KqParser::TestContext* tree) {
    ast::Expression result;
    if (tree->comparison) {
      result = compound(Kind::Comparison, *tree, tree->operand());
      result.comparison = spelled<Comparison>(tree->comparison);
    } else {
      result = expression(tree->operand(0));
    }
    if (tree->NOT()) return wrap(Kind::Not, span(*tree), std::move(result));
    return result;
  }

  ast::Expression expression(KqParser::OperandContext* tree) {
    if (tree->children.size() == 1) return expression(tree->primary());
    ast::Expression result = wrap(Kind::Access, span(*tree), expression(tree->primary()));
    for (const KqParser::NameContext* member : tree->name()) result.names.push_back(name(member));
    return result;
  }

  ast::Expression expression(KqParser::PrimaryContext* tree) {
    const std::size_t last = tree->stop->getType();
    if (last == KqParser::NUMBER || last == KqParser::PERCENTAGE) {
      std::string text = tree->MINUS() ? "-" : "";
      text += text_.of(*tree->stop);
      if (last == KqParser::PERCENTAGE) text.pop_back();
      return {last == KqParser::NUMBER ? Kind::Number : Kind::Percentage, span(*tree), std::move(text)};
    }
    if (auto* it = tree->name()) {
      ast::Name word = name(it);
      return {word.is_quoted ? Kind::String : Kind::Word, word.span, std::move(word.value)};
    }
    if (auto* it = tree->list()) return compound(Kind::List, *it, it->expression());
    if (auto* it = tree->record()) {
      ast::Expression result = compound(Kind::Record, *it, it->expression());
      for (const KqParser::NameContext* key : it->name()) result.names.push_back(name(key));
      return result;
    }
    return expression(tree->expression());
  }

  TokenText text_;
  Diagnostics* diagnostics_;
  /// Whether the statement that is being built has a string that was refused.
  bool has_bad_string_ = false;
};

ast::Block parse_statements(const TokenText& text, Diagnostics& diagnostics) {
  antlr4::ANTLRInputStream input(masked(std::string(text.all())));
  grammar::KqLexer lexer(&input);
  lexer.removeErrorListeners();
  std::optional<Tokens> tokens = Scanner(text, diagnostics).scan(lexer);
  if (!tokens) return {};

  antlr4::ListTokenSource source(std::move(*tokens));
  antlr4::CommonTokenStream stream(&source);
  KqParser parser(&stream);
  parser.removeErrorListeners();
  parser.setErrorHandler(skip_bad_statements(text, diagnostics));
  parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
      antlr4::atn::PredictionMode::SLL);
  try {
    return Builder(text, diagnostics).statements(parser.file()->statement());
  } catch (const antlr4::ParseCancellationException&) {
    return {};
  }
}

}  // namespace

ast::File parse(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  if (const std::size_t offset = find_invalid_utf8(sources.text(file)); offset != std::string_view::npos) {
    diagnostics.error(Code::Syntax, sources.span_at(file, offset, 1), "this file is not valid UTF-8");
    return {.is_complete = false};
  }
  const std::size_t errors_before = diagnostics.error_count();
  ast::Block statements = parse_statements(TokenText(sources, file), diagnostics);
  return {std::move(statements), diagnostics.error_count() == errors_before};
}

}  // namespace kueuec::language
