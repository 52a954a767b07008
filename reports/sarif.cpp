// SARIF 2.1.0, for code scanning.

#include <map>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"
#include "reports/verdicts.h"

namespace kueuec::reports {
namespace {

std::string_view describe_rule(std::string_view code) {
  const std::optional<Check> check = parse_spelling<Check>(code);
  if (!check) return "The input has a mistake, or a part that is not read";
  switch (*check) {
    case Check::NeverAdmitted: return "A queue or a workload gets nothing even on an empty cluster";
    case Check::Unschedulable: return "A workload is admitted where no node can hold one of its pods";
    case Check::OverCommit: return "Admitted workloads can hold more than their nodes allocate";
    case Check::PreemptionCycle: return "Preemptions can go on for ever";
    case Check::Guarantee: return "A workload that fits unused nominal quota can be left waiting";
    case Check::Reclaim: return "Nominal quota of one resource cannot be got back while borrowing another";
    case Check::Starvation: return "Other workloads can keep one from ever finishing";
    case Check::PriorityInversion:
      return "A workload waits while lower priorities hold quota that it could have";
    case Check::KeepsQuota: return "Another queue's preemption takes a queue below its nominal quota";
    case Check::Dispatch: return "The workers of a MultiKueue manager cannot take what it admits";
    case Check::Assert: return "An assertion of the policy does not hold";
    case Check::Unused: return "A rule, a setting or a quota can never have an effect";
  }
  std::unreachable();
}

/// Braces are placeholders there, and brackets make links.
Value write_message(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '{' || c == '}') escaped += c;
    if ((c == '[' || c == ']') && text.contains("](")) escaped += '\\';
    escaped += c;
  }
  return Value::object({{"text", std::move(escaped)}});
}

Value write_artifact(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    const bool is_plain = llvm::isAlnum(c) || std::string_view("/-._~").contains(c);
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return Value::object({{"uri", std::move(uri)}});
}

Value write_region(Span first, Span last, const Sources& sources) {
  return Value::object({{"startLine", std::max(first.line, 1U)},
                        {"startColumn", columns_of(first, sources).begin + 1},
                        {"endLine", std::max(last.line, 1U)},
                        {"endColumn", columns_of(last, sources).end + 1}});
}

Value write_place(const Label& label, const Sources& sources) {
  Value place;
  place.at("physicalLocation") =
      Value::object({{"artifactLocation", write_artifact(sources.name(label.span.file))},
                     {"region", write_region(label.span, label.span, sources)}});
  if (!label.text.empty()) place.at("message") = write_message(printable(label.text));
  return place;
}

Value write_suggestion(const verifier::Fix& fix, const Sources& sources) {
  std::map<FileId, Value> changes;
  for (const TextEdit& edit : fix.edits) {
    Value& change = changes[edit.file];
    change.at("artifactLocation") = write_artifact(sources.name(edit.file));
    Value& replacement = change.at("replacements").mutable_items().emplace_back();
    replacement.at("deletedRegion") = write_region(sources.span_at(edit.file, edit.begin, 0),
                                                   sources.span_at(edit.file, edit.end, 0), sources);
    replacement.at("insertedContent").at("text") = edit.text;
  }
  return Value::object(
      {{"description", write_message(printable(in_brief(fix)))},
       {"artifactChanges", write_list(changes, [](const auto& entry) { return entry.second; })}});
}

class Log {
 public:
  explicit Log(const Sources& sources) : sources_(sources) {}

  void add(const Remark& remark) {
    if (!std::ranges::contains(rules_, remark.code)) rules_.push_back(remark.code);
    Value& result = results_.emplace_back(
        Value::object({{"ruleId", remark.code},
                       {"ruleIndex", std::ranges::find(rules_, remark.code) - rules_.begin()},
                       {"level", spell(remark.level)},
                       {"message", write_message(remark.str())}}));
    for (const Label& label : remark.labels) {
      if (!label.span.is_known()) continue;
      Value::Array& places =
          result.at(result["locations"].is_null() ? "locations" : "relatedLocations").mutable_items();
      // Without an id, two labels that say the same would be one item twice.
      Value& place = places.emplace_back(write_place(label, sources_));
      place.at("id") = &label - remark.labels.data();
    }
    if (!remark.identity.empty())
      result.at("partialFingerprints").at("finding/v1") = printable(remark.identity);
    // A thousand results can share a fix of a thousand edits.
    if (!remark.fix || !fixes_.insert(remark.fix.get()).second) return;
    for (const verifier::Fix* fix : remark.fix->choices()) {
      if (!fix->edits.empty()) result.at("fixes").mutable_items().push_back(write_suggestion(*fix, sources_));
    }
  }

  std::string finish(const Verdicts& verdicts) && {
    Value run;
    run.at("tool").at("driver") = Value::object(
        {{"name", "kueuec"}, {"version", KUEUEC_VERSION}, {"rules", write_list(rules_, write_rule)}});
    run.at("invocations") = Value::Array{
        Value::object({{"executionSuccessful", !verdicts.diagnostics.has_errors()},
                       {"toolExecutionNotifications", write_list(verdicts.report.notes, write_note)}})};
    run.at("columnKind") = "utf16CodeUnits";
    run.at("results") = std::move(results_);
    run.at("properties").at("assumptions") = Value::Array(std::from_range, verdicts.report.assumptions);
    Value log = Value::object(
        {{"$schema",
          "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
         {"version", "2.1.0"}});
    log.at("runs").mutable_items().push_back(std::move(run));
    return to_pretty_json(log);
  }

 private:
  static Value write_rule(const std::string& code) {
    const Value text = write_message(describe_rule(code));
    return Value::object(
        {{"id", code}, {"shortDescription", text}, {"fullDescription", text}, {"help", text}});
  }

  static Value write_note(const std::string& note) {
    return Value::object({{"level", "note"}, {"message", write_message(printable(note))}});
  }

  const Sources& sources_;
  std::vector<std::string> rules_;
  Value::Array results_;
  std::set<const verifier::Fix*> fixes_;
};

}  // namespace

std::string as_sarif(const Verdicts& verdicts) {
  Log log(verdicts.sources);
  for (const Remark& remark : remarks_on(verdicts.diagnostics)) log.add(remark);
  for (const Remark& remark : remarks_on(verdicts.report.results)) log.add(remark);
  return std::move(log).finish(verdicts);
}

}  // namespace kueuec::reports
