#pragma once

#include <map>
#include <optional>
#include <string>

#include "verifier/verifier.h"

namespace kueuec::verifier {

/// The findings of an earlier run, so that a later one can tell what is new. docs/reference/reports.md has
/// the file's format.
class Baseline {
 public:
  Baseline() = default;
  /// What an `allow` silences is left out, so that it is new once that is removed.
  explicit Baseline(const Report& report);

  /// Nothing if the file is malformed, which is then reported.
  static std::optional<Baseline> read(const Sources& sources, FileId file, Diagnostics& diagnostics);
  std::string write() const;

  /// Whether it has that finding, and as a worse one or just as bad.
  bool covers(const Result& result) const;
  /// How many of its findings the report has put right.
  std::size_t count_outdated(const Report& report, const Options& options) const;
  std::size_t size() const { return findings_.size(); }

 private:
  /// By identity, and with only what that, the verdict and the level take.
  std::map<std::string, Result> findings_;
};

}  // namespace kueuec::verifier
