#pragma once

// What `verify` prints, in each of its formats. docs/reference/reports.md describes them.

#include <optional>
#include <string>

#include "compiler/base/diagnostic_text.h"
#include "reports/remark.h"
#include "verifier/fixes/fix.h"

namespace kueuec::reports {

/// One run of the verifier.
struct Verdicts {
  const Sources& sources;
  /// What was wrong with the input. After an error there, the report is empty.
  const Diagnostics& diagnostics;
  const verifier::Report& report;
  /// The least level of a finding that fails the run.
  std::optional<Level> fail_on = Level::Error;
};

inline bool fails(const verifier::Result& result, std::optional<Level> fail_on) {
  return result.is_finding() && fail_on && result.level >= *fail_on;
}

enum class Length : std::uint8_t {
  /// Warnings and notes lose detail, as far as it takes to fit 40 lines.
  OneScreen,
  Full,
};

/// What is not proved, the worst first, with findings that have one cause shown as one; then a summary.
std::string as_text(const verifier::Report& report, const TextRenderer& renderer,
                    Length length = Length::Full);
std::string as_json(const verifier::Report& report, const Sources& sources);
std::string as_sarif(const Verdicts& verdicts);
std::string as_annotations(const Verdicts& verdicts);
std::string as_junit(const Verdicts& verdicts);
std::string as_markdown(const Verdicts& verdicts);

// Parts, for other reports.

std::string as_text(std::span<const Remark> remarks, const TextRenderer& renderer);
/// Those past a length that a comment on a pull request can hold are only counted.
std::string as_markdown(std::span<const Remark> remarks, const Sources& sources, std::size_t max_bytes);
/// "2 errors and 1 warning", or nothing.
std::string count_by_level(std::span<const Remark> remarks);
/// How many results of each check have each verdict, on one line.
std::string summarise(const verifier::Report& report);
/// The last lines of a report.
std::string small_print(std::span<const std::string> notes, std::span<const std::string> assumptions);
std::string small_print_as_markdown(std::string_view text);

/// Without its edits and its alternatives.
Value write_fix(const verifier::Fix& fix);
Value write_price(const fixes::Price& price);
Value write_location(Span span, const Sources& sources);
Value::Array write_results(std::span<const verifier::Result> results, const Sources& sources);

}  // namespace kueuec::reports
