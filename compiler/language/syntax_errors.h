#pragma once

// What the files that see ANTLR share. Its headers undefine `EOF`, so no header includes them.

#include <memory>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"

namespace antlr4 {
class ANTLRErrorStrategy;
class Token;
}  // namespace antlr4

namespace kueuec::language {

/// The file that tokens come from. Their indices are byte offsets into it.
class TokenText {
 public:
  TokenText(const Sources& sources, FileId file) : sources_(&sources), file_(file) {}

  std::string_view all() const { return sources_->text(file_); }
  std::string_view of(const antlr4::Token& token) const;
  Span span(const antlr4::Token& token) const { return span(token, token); }
  /// From one token through another, or to the end of the line if that comes first.
  Span span(const antlr4::Token& first, const antlr4::Token& last) const;

 private:
  const Sources* sources_;
  FileId file_;
};

/// Reports a token that the lexer makes only for a mistake. Returns whether this is one.
bool report_bad_token(const antlr4::Token& token, const TokenText& text, Diagnostics& diagnostics);

/// Explains each statement that does not parse, and skips it. Brackets must be known to balance. After too
/// many errors it throws `antlr4::ParseCancellationException`.
std::shared_ptr<antlr4::ANTLRErrorStrategy> skip_bad_statements(const TokenText& text,
                                                                Diagnostics& diagnostics);

}  // namespace kueuec::language
