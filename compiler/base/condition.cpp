#include "compiler/base/condition.h"

#include <algorithm>
#include <limits>
#include <set>

namespace kueuec {
namespace {

bool compare(std::int64_t value, Comparison comparison, std::int64_t constant) {
  switch (comparison) {
    case Comparison::Less: return value < constant;
    case Comparison::LessOrEqual: return value <= constant;
    case Comparison::Equal: return value == constant;
    case Comparison::NotEqual: return value != constant;
    case Comparison::GreaterOrEqual: return value >= constant;
    case Comparison::Greater: return value > constant;
  }
  std::unreachable();
}

void collect_cuts(const Condition& condition, Input input, std::set<std::int64_t>& cuts) {
  for (const Condition& operand : condition.operands) collect_cuts(operand, input, cuts);
  if (condition.kind != Condition::Kind::Test || condition.input != input) return;
  const auto outcome = [&](std::int64_t value) {
    return compare(value, condition.comparison, condition.constant);
  };
  for (const std::int64_t value : {condition.constant, condition.constant + 1}) {
    if (outcome(value) != outcome(value - 1)) cuts.insert(value);
  }
}

}  // namespace

Condition Condition::test(Input input, Comparison comparison, std::int64_t constant) {
  return {.kind = Kind::Test, .input = input, .comparison = comparison, .constant = constant};
}

Condition Condition::all(std::vector<Condition> operands) { return {Kind::All, std::move(operands)}; }
Condition Condition::any(std::vector<Condition> operands) { return {Kind::Any, std::move(operands)}; }
Condition Condition::negation(Condition operand) { return {Kind::Not, {std::move(operand)}}; }

bool Condition::holds(const Facts& facts) const {
  const auto operand_holds = [&](const Condition& operand) { return operand.holds(facts); };
  switch (kind) {
    case Kind::All: return std::ranges::all_of(operands, operand_holds);
    case Kind::Any: return std::ranges::any_of(operands, operand_holds);
    case Kind::Not: return std::ranges::none_of(operands, operand_holds);
    case Kind::Test: return compare(facts[input], comparison, constant);
  }
  std::unreachable();
}

std::vector<std::int64_t> Condition::cuts(Input tested_input) const {
  std::set<std::int64_t> found;
  collect_cuts(*this, tested_input, found);
  return {found.begin(), found.end()};
}

std::vector<std::int64_t> Condition::priority_cuts() const {
  std::set<std::int64_t> found;
  collect_cuts(*this, Input::WorkloadPriority, found);
  collect_cuts(*this, Input::VictimPriority, found);
  return {found.begin(), found.end()};
}

std::vector<Facts> representative_facts(const std::vector<std::int64_t>& priority_cuts) {
  // Two priorities from each band are enough for the victim to be lower, equal or higher within it.
  constexpr std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
  constexpr std::int64_t highest = std::numeric_limits<std::int32_t>::max();
  std::set<std::int32_t> priorities = {0, 1};
  for (const std::int64_t cut : priority_cuts) {
    for (const std::int64_t priority : {cut - 2, cut - 1, cut, cut + 1}) {
      priorities.insert(static_cast<std::int32_t>(std::clamp(priority, lowest, highest)));
    }
  }
  std::vector<Facts> facts;
  for (const std::int32_t workload : priorities) {
    for (const std::int32_t victim : priorities) {
      for (const std::int64_t gap : {-1, 0, 1}) facts.push_back({workload, victim, gap});
    }
  }
  return facts;
}

bool equivalent(const Condition& a, const Condition& b) {
  return std::ranges::all_of(representative_facts(Condition::any({a, b}).priority_cuts()),
                             [&](const Facts& facts) { return a.holds(facts) == b.holds(facts); });
}

}  // namespace kueuec
