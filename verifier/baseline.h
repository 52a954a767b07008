#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/field.h"
#include "verifier/verifier.h"

namespace kueuec::verifier {

/// The findings of an earlier run, so that a later one can tell what is new. docs/reference/reports.md has
/// the file's format.
class Baseline {
 public:
  /// What an `allow` silences is left out, so that it is new once that is removed.
  explicit Baseline(const Report& report);

  /// Nothing if the file is malformed, which is then reported.
  static std::optional<Baseline> read(const Sources& sources, FileId file, Diagnostics& diagnostics);
  std::string write() const;
  /// With the findings of `earlier` that are not this cluster's alone.
  Baseline with_other_clusters(const Baseline& earlier, std::string_view cluster) const;

  /// Whether it has that finding, and as a worse one or just as bad.
  bool covers(const Result& result) const;
  /// How many of its findings the report has put right, for some subject at least.
  std::size_t count_outdated(const Report& report, const Options& options) const;
  std::size_t size() const { return findings_.size(); }

 private:
  /// The results of one cause.
  struct Finding {
    /// Empty for any.
    std::string cluster;
    Check check;
    SubjectKind subject_kind;
    Verdict verdict;
    Level level;
    /// Each with its aspect, if it has one.
    std::vector<std::string> subjects;

    std::string identity_of(const std::string& subject) const;
    auto operator<=>(const Finding&) const = default;
  };

  explicit Baseline(std::vector<Finding> findings);
  static std::vector<Finding> findings_in(const Report& report);
  static Finding read_finding(const Field& field, int version);

  std::vector<Finding> findings_;
  /// Their positions, by the identities of their results.
  std::multimap<std::string, std::size_t> positions_;
};

}  // namespace kueuec::verifier
