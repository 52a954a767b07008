#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/base/source.h"
#include "compiler/base/spelling.h"

namespace kueuec {

enum class Level : std::uint8_t { Note, Warning, Error };
constexpr auto spellings(Level) { return spelled_as("note", "warning", "error"); }

/// Every kind of message about an input. Each has a golden test and a row in docs/reference/diagnostics.md.
enum class Code : std::uint8_t {
  UnreadableFile,
  Syntax,
  LimitExceeded,
  UnrenderedTemplate,
  UnrenderedKustomization,
  NoPolicy,
  BadTable,
  UnknownVersion,
  UnknownField,
  MissingField,
  WrongType,
  InvalidName,
  InvalidValue,
  Duplicate,
  Conflict,
  UndefinedName,
  Cycle,
  Inexpressible,
  Unsupported,
};
constexpr auto spellings(Code) {
  return spelled_as("unreadable-file", "syntax", "limit-exceeded", "unrendered-template",
                    "unrendered-kustomization", "no-policy", "bad-table", "unknown-version", "unknown-field",
                    "missing-field", "wrong-type", "invalid-name", "invalid-value", "duplicate", "conflict",
                    "undefined-name", "cycle", "inexpressible", "unsupported");
}

/// A problem with an input, as data. The first label is where it is; later ones are the other side of it.
struct Diagnostic {
  Code code;
  std::string message;
  std::vector<Label> labels;
  std::string help;
  Level level = Level::Error;

  Diagnostic& label(Span span, std::string text);
  Diagnostic& with_help(std::string text);
};

/// Collects every problem of a run. The reference that a report returns lasts until the next report.
class Diagnostics {
 public:
  Diagnostic& report(Diagnostic diagnostic);
  Diagnostic& error(Code code, Span span, std::string message, std::string label = "");
  Diagnostic& warning(Code code, Span span, std::string message, std::string label = "");

  std::size_t error_count() const { return error_count_; }
  bool has_errors() const { return error_count_ > 0; }
  const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
  std::size_t error_count_ = 0;
};

}  // namespace kueuec
