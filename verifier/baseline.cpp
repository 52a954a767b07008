#include "verifier/baseline.h"

#include <ranges>
#include <set>

#include "compiler/base/label_fields.h"
#include "compiler/base/yaml.h"
#include "verifier/checks/claims.h"
#include "verifier/findings.h"

namespace kueuec::verifier {
namespace {

constexpr std::string_view version_key = "kueuecBaseline";
constexpr int latest_version = 2;

std::string with_aspect(const std::string& subject, const std::string& aspect) {
  return aspect.empty() ? subject : subject + ": " + aspect;
}

}  // namespace

std::string Baseline::Finding::identity_of(const std::string& subject) const {
  return Result{check, subject_kind, subject}.identity();
}

Baseline::Baseline(std::vector<Finding> findings) : findings_(std::move(findings)) {
  for (Finding& finding : findings_) {
    std::ranges::sort(finding.subjects);
    finding.subjects.erase(std::ranges::unique(finding.subjects).begin(), finding.subjects.end());
  }
  std::ranges::sort(findings_);
  for (const Finding& finding : findings_) {
    for (const std::string& subject : finding.subjects)
      positions_.emplace(finding.identity_of(subject), &finding - findings_.data());
  }
}

std::vector<Baseline::Finding> Baseline::findings_in(const Report& report) {
  std::vector<Finding> findings;
  for (const SameCause& results : group_by_cause(report.results)) {
    std::map<SubjectKind, std::vector<std::string>> subjects;
    for (const Result* result : results)
      subjects[result->subject_kind].push_back(with_aspect(result->subject, result->aspect));
    const Result& first = *results.front();
    for (auto& [kind, names] : subjects)
      findings.push_back({first.cluster, first.check, kind, first.verdict(), first.level, std::move(names)});
  }
  return findings;
}

Baseline::Baseline(const Report& report) : Baseline(findings_in(report)) {}

/// The first format has an entry for each result.
Baseline::Finding Baseline::read_finding(const Field& field, int version) {
  Finding finding{.cluster = field["cluster"].string(),
                  .check = field.required("check").choice<Check>().value_or(Check{}),
                  .subject_kind = field.required("subjectKind").choice<SubjectKind>().value_or(SubjectKind{}),
                  .verdict = field.required("verdict").choice<Verdict>().value_or(Verdict{}),
                  .level = field.required("level").choice<Level>().value_or(Level{})};
  if (version == 1) {
    field.allow_only({"check", "subjectKind", "subject", "aspect", "verdict", "level"});
    finding.subjects = {with_aspect(field.required("subject").string(), field["aspect"].string())};
  } else {
    field.allow_only({"cluster", "check", "subjectKind", "subjects", "verdict", "level"});
    finding.subjects = field.required("subjects").strings();
  }
  return finding;
}

std::optional<Baseline> Baseline::read(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  const std::size_t earlier_errors = diagnostics.error_count();
  const std::vector<Value> documents = read_documents(sources, file, diagnostics);
  if (diagnostics.error_count() > earlier_errors) return std::nullopt;
  if (documents.size() != 1 || documents.front()[version_key].is_null()) {
    diagnostics.error(Code::MissingField, {file, 1, 1}, "this is not a baseline")
        .with_help("`kueuec verify --write-baseline FILE` writes one");
    return std::nullopt;
  }
  const Field root(documents.front(), "baseline", diagnostics);
  const int version = root[version_key].int32().value_or(latest_version);
  if (version < 1 || version > latest_version) {
    root[version_key].refuse("is of a format that this release does not read", Code::UnknownVersion);
    return std::nullopt;
  }
  root.allow_only({version_key, "findings"});
  std::vector<Finding> findings;
  for (const Field& finding : root["findings"].items()) findings.push_back(read_finding(finding, version));
  std::erase_if(findings, [](const Finding& finding) { return finding.verdict == Verdict::Proved; });
  return diagnostics.error_count() > earlier_errors ? std::nullopt
                                                    : std::optional(Baseline(std::move(findings)));
}

std::string Baseline::write() const {
  Value document = Value::object({{std::string(version_key), latest_version}});
  Value::Array& list = document.at("findings").mutable_items();
  for (const Finding& finding : findings_) {
    list.push_back(Value::object({{"cluster", unless_empty(finding.cluster)},
                                  {"check", spell(finding.check)},
                                  {"verdict", spell(finding.verdict)},
                                  {"level", spell(finding.level)},
                                  {"subjectKind", spell(finding.subject_kind)},
                                  {"subjects", write_list(finding.subjects, std::identity())}}));
  }
  return to_yaml({&document, 1});
}

Baseline Baseline::with_other_clusters(const Baseline& earlier, std::string_view cluster) const {
  std::vector<Finding> all = findings_;
  std::ranges::copy_if(earlier.findings_, std::back_inserter(all),
                       [&](const Finding& finding) { return finding.cluster != cluster; });
  return Baseline(std::move(all));
}

bool Baseline::covers(const Result& result) const {
  const auto [first, last] = positions_.equal_range(result.identity());
  return result.verdict() != Verdict::Proved && std::any_of(first, last, [&](const auto& entry) {
           const Finding& known = findings_[entry.second];
           return (known.cluster.empty() || known.cluster == result.cluster) &&
                  known.verdict <= result.verdict() && known.level >= result.level;
         });
}

std::size_t Baseline::count_outdated(const Report& report, const Options& options) const {
  std::set<std::string> present;
  for (const Result& result : report.results) {
    if (result.verdict() != Verdict::Proved) present.insert(result.identity());
  }
  return static_cast<std::size_t>(std::ranges::count_if(findings_, [&](const Finding& finding) {
    return finding.cluster == options.cluster && is_selected(finding.check, options) &&
           std::ranges::any_of(finding.subjects, [&](const std::string& subject) {
             return !present.contains(finding.identity_of(subject));
           });
  }));
}

}  // namespace kueuec::verifier
