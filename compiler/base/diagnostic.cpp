#include "compiler/base/diagnostic.h"

namespace kueuec {

Diagnostic& Diagnostic::label(Span span, std::string text) {
  if (span.is_known()) labels.push_back({span, std::move(text)});
  return *this;
}

Diagnostic& Diagnostic::with_help(std::string text) {
  help = std::move(text);
  return *this;
}

Diagnostic& Diagnostics::report(Diagnostic diagnostic) {
  if (diagnostic.level == Level::Error) ++error_count_;
  return all_.emplace_back(std::move(diagnostic));
}

Diagnostic& Diagnostics::error(Code code, Span span, std::string message, std::string label) {
  return report({.code = code, .message = std::move(message)}).label(span, std::move(label));
}

Diagnostic& Diagnostics::warning(Code code, Span span, std::string message, std::string label) {
  return report({.code = code, .message = std::move(message), .level = Level::Warning})
      .label(span, std::move(label));
}

}  // namespace kueuec
