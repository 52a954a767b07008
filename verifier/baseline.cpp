#include "verifier/baseline.h"

#include <set>

#include "compiler/base/label_fields.h"
#include "compiler/base/yaml.h"
#include "verifier/checks/claims.h"

namespace kueuec::verifier {
namespace {

constexpr std::string_view version_key = "kueuecBaseline";
constexpr int version = 1;

void read_finding(const Field& field, std::vector<Result>& findings) {
  field.allow_only({"check", "subjectKind", "subject", "aspect", "verdict", "level"});
  Result finding{.check = field.required("check").choice<Check>().value_or(Check{}),
                 .subject_kind = field.required("subjectKind").choice<SubjectKind>().value_or(SubjectKind{}),
                 .subject = field.required("subject").string(),
                 .level = field.required("level").choice<Level>().value_or(Level{}),
                 .aspect = field["aspect"].string()};
  const std::optional<Verdict> verdict = field.required("verdict").choice<Verdict>();
  if (verdict == Verdict::Violated) finding.evidence = Counterexample();
  if (verdict != Verdict::Proved) findings.push_back(std::move(finding));
}

}  // namespace

Baseline::Baseline(const Report& report) {
  for (const Result& result : report.results) {
    if (result.verdict() == Verdict::Proved || !result.allowed.empty() || covers(result)) continue;
    findings_[result.identity()] = {.check = result.check,
                                    .subject_kind = result.subject_kind,
                                    .subject = result.subject,
                                    .level = result.level,
                                    .evidence = result.evidence,
                                    .aspect = result.aspect};
  }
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
  if (root[version_key].int32().value_or(version) != version) {
    root[version_key].refuse("is of a format that this release does not read", Code::UnknownVersion);
    return std::nullopt;
  }
  root.allow_only({version_key, "findings"});
  Report report;
  for (const Field& finding : root["findings"].items()) read_finding(finding, report.results);
  return diagnostics.error_count() > earlier_errors ? std::nullopt : std::optional(Baseline(report));
}

std::string Baseline::write() const {
  Value document = Value::object({{std::string(version_key), version}});
  Value::Array& list = document.at("findings").mutable_items();
  for (const auto& [identity, finding] : findings_) {
    list.push_back(Value::object({{"check", spell(finding.check)},
                                  {"subjectKind", spell(finding.subject_kind)},
                                  {"subject", finding.subject},
                                  {"aspect", unless_empty(finding.aspect)},
                                  {"verdict", spell(finding.verdict())},
                                  {"level", spell(finding.level)}}));
  }
  return to_yaml({&document, 1});
}

bool Baseline::covers(const Result& result) const {
  const auto known = findings_.find(result.identity());
  return result.verdict() != Verdict::Proved && known != findings_.end() &&
         known->second.verdict() <= result.verdict() && known->second.level >= result.level;
}

std::size_t Baseline::count_outdated(const Report& report, const Options& options) const {
  std::set<std::string> present;
  for (const Result& result : report.results) {
    if (result.verdict() != Verdict::Proved) present.insert(result.identity());
  }
  return static_cast<std::size_t>(std::ranges::count_if(findings_, [&](const auto& finding) {
    return is_selected(finding.second.check, options) && !present.contains(finding.first);
  }));
}

}  // namespace kueuec::verifier
