#include "compiler/base/labels.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

/// False unless both are integers.
bool is_less(std::string_view a, std::string_view b) {
  std::int64_t left = 0;
  std::int64_t right = 0;
  return !llvm::StringRef(a).getAsInteger(10, left) && !llvm::StringRef(b).getAsInteger(10, right) &&
         left < right;
}

bool all_match(std::span<const Requirement> requirements, const Labels& labels) {
  return std::ranges::all_of(requirements,
                             [&](const Requirement& requirement) { return requirement.matches(labels); });
}

}  // namespace

bool has_all(const Labels& labels, const Labels& wanted) { return std::ranges::includes(labels, wanted); }

bool Requirement::matches(const Labels& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return op == Operator::NotIn || op == Operator::DoesNotExist;
  switch (op) {
    case Operator::In: return std::ranges::contains(values, label->second);
    case Operator::NotIn: return !std::ranges::contains(values, label->second);
    case Operator::Exists: return true;
    case Operator::DoesNotExist: return false;
    case Operator::Gt: return values.size() == 1 && is_less(values.front(), label->second);
    case Operator::Lt: return values.size() == 1 && is_less(label->second, values.front());
  }
  std::unreachable();
}

std::string Requirement::str() const {
  if (values.empty()) return fmt::format("{} {}", key, spell(op));
  return fmt::format("{} {} ({})", key, spell(op), fmt::join(values, ", "));
}

bool Selector::matches(const Labels& labels) const {
  return has_all(labels, match_labels) && all_match(requirements, labels);
}

std::string Selector::str() const {
  std::vector<std::string> tests;
  tests.reserve(match_labels.size() + requirements.size());
  for (const auto& [key, value] : match_labels) tests.push_back(fmt::format("{}={}", key, value));
  for (const Requirement& requirement : requirements) tests.push_back(requirement.str());
  return fmt::format("{{{}}}", fmt::join(tests, ", "));
}

std::string Taint::str() const {
  return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, spell(effect));
}

Toleration Toleration::of(const Taint& taint) {
  return {.key = taint.key, .value = taint.value, .effect = taint.effect};
}

bool Toleration::tolerates(const Taint& taint) const {
  if ((effect && *effect != taint.effect) || (!key.empty() && key != taint.key)) return false;
  switch (op) {
    case TolerationOperator::Equal: return value == taint.value;
    case TolerationOperator::Exists: return true;
    case TolerationOperator::Gt: return is_less(value, taint.value);
    case TolerationOperator::Lt: return is_less(taint.value, value);
  }
  std::unreachable();
}

const Taint* find_untolerated(std::span<const Taint> taints, std::span<const Toleration> tolerations,
                              std::span<const Toleration> more_tolerations) {
  for (const Taint& taint : taints) {
    const auto covers = [&](const Toleration& toleration) { return toleration.tolerates(taint); };
    if (taint.effect != TaintEffect::PreferNoSchedule && std::ranges::none_of(tolerations, covers) &&
        std::ranges::none_of(more_tolerations, covers)) {
      return &taint;
    }
  }
  return nullptr;
}

bool NodeConstraints::selects_node(std::string_view name, const Labels& labels) const {
  const auto holds = [&](const NodeSelectorTerm& term) {
    if (term.expressions.empty() && term.fields.empty()) return false;
    return all_match(term.expressions, labels) &&
           (term.fields.empty() || all_match(term.fields, {{"metadata.name", std::string(name)}}));
  };
  return has_all(labels, selector) && (affinity.empty() || std::ranges::any_of(affinity, holds));
}

bool NodeConstraints::selects_flavor(const Labels& labels) const {
  const auto label_agrees = [&](const Labels::value_type& wanted) {
    const auto label = labels.find(wanted.first);
    return label == labels.end() || label->second == wanted.second;
  };
  const auto may_hold = [&](const NodeSelectorTerm& term) {
    return std::ranges::all_of(term.expressions, [&](const Requirement& requirement) {
      return !labels.contains(requirement.key) || requirement.matches(labels);
    });
  };
  return std::ranges::all_of(selector, label_agrees) &&
         (affinity.empty() || std::ranges::any_of(affinity, may_hold));
}

}  // namespace kueuec
