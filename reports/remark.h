#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "verifier/verifier.h"

namespace kueuec::reports {

/// Something to tell a person about a line: a mistake in the input, or the findings of one cause. Every
/// format that is for people is made from these.
struct Remark {
  Level level = Level::Error;
  std::string code;
  std::string message;
  /// The first is where it is.
  std::vector<Label> labels;
  /// Its place is shown without the text there.
  bool is_brief = false;
  std::vector<std::string> story;
  /// Of whom else it holds.
  std::string others;
  std::string covered;
  std::string help;
  std::shared_ptr<const verifier::Fix> fix;
  /// As a result's. A mistake in the input has none.
  std::string identity;

  Span span() const { return labels.empty() ? Span() : labels.front().span; }
  /// The message, the story and the advice, in lines of plain text.
  std::string str() const;
};

/// A fix with its price, on one line.
std::string in_brief(const verifier::Fix& fix);
/// The lines that follow a fix, each with its title.
std::vector<std::pair<std::string_view, std::string>> notes_on(const verifier::Fix& fix,
                                                               bool with_alternatives);

Remark remark_on(const verifier::Result& result);
/// One for each cause of whatever is neither proved nor silenced, the worst first.
std::vector<Remark> remarks_on(std::span<const verifier::Result> results);
std::vector<Remark> remarks_on(const Diagnostics& diagnostics);

/// From 0, and in UTF-16 code units, as editors count.
struct Columns {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};
Columns columns_of(Span span, const Sources& sources);

}  // namespace kueuec::reports
