#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/text_edit.h"

namespace kueuec {

/// Lays out messages for a terminal, with the source lines that they are about.
class TextRenderer {
 public:
  explicit TextRenderer(const Sources& sources, bool colour = false) : sources_(&sources), colour_(colour) {}

  /// The diagnostics, each followed by an empty line. After the first fifty, the rest are only counted.
  std::string render(const Diagnostics& diagnostics) const;

  /// `error[code]: message`
  std::string headline(Level level, std::string_view code, std::string_view message) const;
  /// Where something is, without its text.
  std::string place(Span span) const;
  std::string excerpts(std::span<const Label> labels) const;
  /// `  = help: text`
  std::string footnote(std::string_view title, std::string_view text) const;
  /// The lines that edits, which are in order, take out and put in. Past a dozen, the rest are only counted.
  std::string diff(std::span<const TextEdit> edits) const;

 private:
  std::string paint(std::string_view style, std::string_view text) const;
  std::string excerpt(const Label& label, char underline, std::size_t gutter) const;

  const Sources* sources_;
  bool colour_;
};

/// The first error on one line, `file:line: message`, for a log.
std::string first_error(const Diagnostics& diagnostics, const Sources& sources);

}  // namespace kueuec
