#include "runtime/scenario/outcome.h"

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"

namespace kueuec {
namespace {

Value write_pod_set(const PodSetAssignment& pod_set) {
  std::vector<DomainAssignment> domains = pod_set.domains;
  std::ranges::sort(domains);
  const auto write_domain = [](const DomainAssignment& domain) {
    return Value::object({{"values", write_list(domain.values, std::identity())}, {"count", domain.count}});
  };
  // Built member by member, because an initializer list would copy each of them, and a replay has many.
  Value written = Value::object();
  written.at("name") = pod_set.name;
  written.at("count") = pod_set.count;
  written.at("flavors") = pod_set.flavors.empty() ? Value::object() : write_labels(pod_set.flavors);
  if (!domains.empty()) written.at("domains") = write_list(domains, write_domain);
  return written;
}

Value write(const Admission& admission) {
  Value written;
  written.at("clusterQueue") = admission.queue;
  written.at("podSets") = write_list(admission.pod_sets, write_pod_set);
  return written;
}

Value write(const Outcome::Eviction& eviction) { return spell(eviction.reason); }

template <class T>
Value write_by_name(const std::map<std::string, T>& entries) {
  Value::Object members;
  members.reserve(entries.size());
  for (const auto& [name, entry] : entries) members.emplace_back(name, write(entry));
  return {std::move(members)};
}

/// `expected` maps names to details, or only lists the names.
template <class T>
void compare_by_name(const Field& expected, const std::map<std::string, T>& actual,
                     std::vector<std::string>& differences) {
  std::map<std::string, const Value*> wanted;
  if (expected.value().type() == Value::Type::Array) {
    for (std::string& name : expected.strings()) wanted.emplace(std::move(name), nullptr);
  } else {
    for (const Field& entry : expected.entries()) wanted.emplace(entry.name(), &entry.value());
  }
  for (const auto& [name, details] : wanted) {
    const auto happened = actual.find(name);
    if (happened == actual.end()) {
      differences.push_back(fmt::format("`{}` was not {}", name, expected.name()));
    } else if (const Value written = write(happened->second); details && written != *details) {
      differences.push_back(fmt::format("`{}` was {} as {}, not as {}", name, expected.name(),
                                        to_json(written), to_json(*details)));
    }
  }
  for (const auto& [name, details] : actual) {
    if (!wanted.contains(name))
      differences.push_back(fmt::format("`{}` was {}, which was not expected", name, expected.name()));
  }
}

}  // namespace

Value write_outcome(const Outcome& outcome) {
  Value written;
  if (outcome.unsettled) {
    written.at("unsettled") = true;
  } else {
    written.at("admitted") = write_by_name(outcome.admitted);
    written.at("preempted") = write_by_name(outcome.preempted);
  }
  return written;
}

std::vector<std::string> compare_outcome(const Field& expect, const Outcome& outcome) {
  if (!expect) return {};
  expect.allow_only({"admitted", "preempted", "unsettled"});
  if (expect["unsettled"].boolean().value_or(false) != outcome.unsettled) {
    return {outcome.unsettled ? "preemptions went on for ever"
                              : "the cluster settled, which was not expected"};
  }
  std::vector<std::string> differences;
  if (outcome.unsettled) return differences;
  compare_by_name(expect["admitted"], outcome.admitted, differences);
  compare_by_name(expect["preempted"], outcome.preempted, differences);
  return differences;
}

std::string describe(const Admission& admission) {
  std::string text = "queue " + ticked(admission.queue);
  for (const PodSetAssignment& pod_set : admission.pod_sets) {
    std::vector<std::string> flavors;
    for (const auto& [resource, flavor] : pod_set.flavors) {
      if (!std::ranges::contains(flavors, ticked(flavor))) flavors.push_back(ticked(flavor));
    }
    text += ", " + count_of(static_cast<std::size_t>(pod_set.count), "pod");
    if (!flavors.empty()) text += " on " + join_words(flavors);
  }
  return text;
}

}  // namespace kueuec
