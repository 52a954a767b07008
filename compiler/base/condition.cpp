#include "compiler/base/condition.h"

#include <algorithm>
#include <limits>
#include <set>

namespace kueuec {
namespace {

void collect_traits(const Condition& condition, std::set<Trait>& traits) {
  for (const Condition& operand : condition.operands) collect_traits(operand, traits);
  if (condition.trait) traits.insert(*condition.trait);
}

void collect_cuts(const Condition& condition, Input input, std::set<std::int64_t>& cuts) {
  for (const Condition& operand : condition.operands) collect_cuts(operand, input, cuts);
  if (condition.kind != Condition::Kind::Test || condition.trait || condition.input != input) return;
  const auto outcome = [&](std::int64_t value) {
    return satisfies(value <=> condition.constant, condition.comparison);
  };
  for (const std::int64_t value : {condition.constant, condition.constant + 1}) {
    if (outcome(value) != outcome(value - 1)) cuts.insert(value);
  }
}

}  // namespace

bool satisfies(std::strong_ordering order, Comparison comparison) {
  switch (comparison) {
    case Comparison::Less: return order < 0;
    case Comparison::LessOrEqual: return order <= 0;
    case Comparison::Equal: return order == 0;
    case Comparison::NotEqual: return order != 0;
    case Comparison::GreaterOrEqual: return order >= 0;
    case Comparison::Greater: return order > 0;
  }
  std::unreachable();
}

// Not defaulted, since a vector's comparison cannot be deduced while this one is being defined.
std::strong_ordering Condition::operator<=>(const Condition& other) const {
  const auto test_of = [](const Condition& it) {
    return std::tie(it.kind, it.input, it.comparison, it.constant, it.trait);
  };
  if (const auto order = test_of(*this) <=> test_of(other); order != 0) return order;
  return std::lexicographical_compare_three_way(
      operands.begin(), operands.end(), other.operands.begin(), other.operands.end(),
      [](const Condition& a, const Condition& b) { return a <=> b; });
}

Condition Condition::test(Trait trait) { return {.kind = Kind::Test, .trait = std::move(trait)}; }

Condition Condition::test(Input input, Comparison comparison, std::int64_t constant) {
  return {.kind = Kind::Test, .input = input, .comparison = comparison, .constant = constant};
}

Condition Condition::all(std::vector<Condition> operands) { return {Kind::All, std::move(operands)}; }
Condition Condition::any(std::vector<Condition> operands) { return {Kind::Any, std::move(operands)}; }
Condition Condition::negation(Condition operand) { return {Kind::Not, {std::move(operand)}}; }

bool Condition::holds(const Facts& facts, std::span<const Trait> listed) const {
  const auto operand_holds = [&](const Condition& operand) { return operand.holds(facts, listed); };
  switch (kind) {
    case Kind::All: return std::ranges::all_of(operands, operand_holds);
    case Kind::Any: return std::ranges::any_of(operands, operand_holds);
    case Kind::Not: return std::ranges::none_of(operands, operand_holds);
    case Kind::Test:
      return trait ? ((facts.traits >> (std::ranges::find(listed, *trait) - listed.begin())) & 1U) != 0
                   : satisfies(facts[input] <=> constant, comparison);
  }
  std::unreachable();
}

std::vector<Trait> Condition::traits() const {
  std::set<Trait> found;
  collect_traits(*this, found);
  return {found.begin(), found.end()};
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

std::vector<Facts> representative_facts(const std::vector<std::int64_t>& priority_cuts, std::size_t traits) {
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
      for (const std::int64_t gap : {-1, 0, 1}) {
        for (std::uint32_t bits = 0; bits < 1U << traits; ++bits)
          facts.push_back({workload, victim, gap, bits});
      }
    }
  }
  return facts;
}

bool equivalent(const Condition& a, const Condition& b) {
  if (a == b) return true;
  const Condition both = Condition::any({a, b});
  const std::vector<Trait> traits = both.traits();
  return std::ranges::all_of(
      representative_facts(both.priority_cuts(), traits.size()),
      [&](const Facts& facts) { return a.holds(facts, traits) == b.holds(facts, traits); });
}

}  // namespace kueuec
