// Changes in words that fit YAML and the language alike.

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "compiler/language/standard_library.h"
#include "verifier/fixes/change.h"

namespace kueuec::fixes {
namespace {

std::string clause_for(const SetVictims& action) {
  const bool is_off = action.victims == Victims::Nobody;
  const std::string_view selection = action.victims == Victims::Anyone ? "any priority" : "lower priority";
  switch (action.scope) {
    case PreemptionScope::Own:
      return is_off ? "stop preempting its own workloads"
                    : fmt::format("preempt its own workloads of {}", selection);
    case PreemptionScope::Borrowers:
      return is_off ? "stop preempting borrowers"
                    : fmt::format("reclaim quota from borrowers of {}", selection);
    case PreemptionScope::BorrowersWhileBorrowing:
      return is_off ? "stop preempting while borrowing"
                    : fmt::format("preempt {} while borrowing", selection);
  }
  std::unreachable();
}

std::string clause_for(const SetScan& action) {
  return fmt::format("{} flavor when {}", action.choice == ScanChoice::Stop ? "keep the" : "try the next",
                     action.when_borrowing ? "borrowing" : "preempting");
}

std::string clause_for(const SetWeight& action) {
  return "set the weight to " + to_string(action.amount.units());
}
std::string clause_for(const SetPriority& action) { return fmt::format("set the value to {}", action.value); }
std::string clause_for(const UsePolicy& use) {
  return fmt::format("use the policy `{}` of `{}`", use.policy, module_of(use.policy));
}
std::string clause_for(QueueingStrategy strategy) { return fmt::format("use {}", spell(strategy)); }
std::string clause_for(StopPolicy stop) { return fmt::format("set the stop policy to {}", spell(stop)); }

std::string clause_for(const Selector& selector) {
  return selector == Selector() ? "select every namespace"
                                : "select the namespaces with " + ticked(selector.str());
}

std::string clause_for(const Toleration& toleration) {
  return "tolerate " + ticked(Taint{toleration.key, toleration.value, toleration.effect.value()}.str());
}

/// "set the lending limit to 0 for cpu and memory on `a`, and to 2 for cpu on `b`"
std::string clause_for(std::span<const SetQuota> quotas) {
  std::map<std::string, std::map<std::string, std::vector<std::string>>> by_amount;
  for (const SetQuota& quota : quotas)
    by_amount[show_amount(quota.amount, quota.resource)][quota.flavor].push_back(quota.resource);
  std::vector<std::string> amounts;
  for (const auto& [amount, by_flavor] : by_amount) {
    std::map<std::string, std::vector<std::string>> by_resources;
    for (const auto& [flavor, resources] : by_flavor)
      by_resources[join_words(resources)].push_back(ticked(flavor));
    for (const auto& [resources, flavors] : by_resources)
      amounts.push_back(fmt::format("to {} for {} on {}", amount, resources, join_words(flavors)));
  }
  return fmt::format("set the {} {}", spell(quotas.front().field), join_words(amounts));
}

std::string clauses_for(std::span<const Change* const> changes) {
  std::vector<std::string> clauses;
  std::map<QuotaField, std::vector<SetQuota>> quotas;
  const auto add = [&]<class Action>(const Action& action) {
    if constexpr (std::same_as<Action, SetQuota>) {
      quotas[action.field].push_back(action);
    } else if (std::string clause = clause_for(action); !std::ranges::contains(clauses, clause)) {
      clauses.push_back(std::move(clause));
    }
  };
  for (const Change* change : changes) std::visit(add, change->action);
  for (const auto& [field, some] : quotas) clauses.push_back(clause_for(some));
  return fmt::to_string(fmt::join(clauses, ", and "));
}

}  // namespace

std::string in_words(std::span<const Change> changes, std::size_t length) {
  std::map<Target, std::vector<const Change*>> by_target;
  for (const Change& change : changes) {
    const auto* use = std::get_if<UsePolicy>(&change.action);
    by_target[use != nullptr ? use->tree : change.target].push_back(&change);
  }

  // Objects that change alike share a sentence.
  std::map<std::pair<Target::Kind, std::string>, std::vector<std::string>> alike;
  std::vector<decltype(alike)::const_iterator> order;
  for (const auto& [target, some] : by_target) {
    const auto [entry, is_new] = alike.try_emplace({target.kind, clauses_for(some)});
    entry->second.push_back(ticked(target.name));
    if (is_new) order.emplace_back(entry);
  }

  std::string words;
  std::size_t left_out = by_target.size();
  for (const auto entry : order) {
    if (words.size() > length) return fmt::format("{}; and the like in {} more", words, left_out);
    const auto& [what, names] = *entry;
    words += fmt::format("{}in {} {}, {}", words.empty() ? "" : "; ",
                         names.size() > 1 ? "each of" : spell(what.first), join_words(names), what.second);
    left_out -= names.size();
  }
  return words;
}

}  // namespace kueuec::fixes
