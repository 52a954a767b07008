#include "compiler/policy/rule_limits.h"

#include <fmt/format.h>

namespace kueuec {
namespace {

/// Each level takes two in a compiled file, whose reader has a limit of its own.
constexpr std::size_t max_condition_depth = 56;
constexpr std::size_t max_rules = 256;

std::size_t depth_of(const Condition& condition) {
  std::size_t depth = 0;
  for (const Condition& operand : condition.operands) depth = std::max(depth, depth_of(operand) + 1);
  return depth;
}

bool is_sound(const Condition& condition, Verb verb) {
  const bool is_gap = condition.input == Input::PriorityGap || condition.input == Input::QueueTimeGap;
  const std::optional<Trait>& trait = condition.trait;
  return (is_gap ? condition.constant == 0 : std::in_range<std::int32_t>(condition.constant)) &&
         (verb == Verb::Protect || condition.input == Input::WorkloadPriority) &&
         (!trait ||
          (trait->is_in_range() && why_not_askable(verb, trait->party, trait->attribute).empty())) &&
         std::ranges::all_of(condition.operands, [&](const Condition& part) { return is_sound(part, verb); });
}

void check_limit(std::size_t count, std::size_t most, std::string_view what, Span span,
                 Diagnostics& diagnostics) {
  if (count > most)
    diagnostics.error(Code::LimitExceeded, span,
                      fmt::format("{} {}, where the limit is {}", count, what, most));
}

bool check_condition(const Condition& condition, Verb verb, Span span, Diagnostics& diagnostics) {
  check_limit(depth_of(condition), max_condition_depth, "levels of `and`, `or` and `not`", span, diagnostics);
  if (is_sound(condition, verb)) return true;
  diagnostics.error(Code::InvalidValue, span, "a rule has a test that is out of range");
  return false;
}

/// `whole` is what messages call the rules that make one decision.
void check_size(const Condition& condition, std::string_view whole, Span span, Diagnostics& diagnostics) {
  const std::size_t traits = condition.traits().size();
  const std::size_t cuts = condition.priority_cuts().size();
  if (traits == 0 && cuts <= max_priority_cuts) return;
  check_limit(traits, max_traits, fmt::format("tests of anything but priority in {}", whole), span,
              diagnostics);
  check_limit(cuts, traits > 0 ? max_cuts_beside_traits : max_priority_cuts,
              fmt::format("priority thresholds in {}", whole), span, diagnostics);
}

}  // namespace

void check_rules(const Queue& queue, Diagnostics& diagnostics) {
  std::vector<Condition> conditions;
  for (const PreemptionRule& rule : queue.preemption) {
    if (check_condition(rule.when, Verb::Protect, rule.span, diagnostics)) conditions.push_back(rule.when);
  }
  check_size(Condition::any(std::move(conditions)), "a queue's rules", queue.meta.span, diagnostics);
  check_limit(queue.rules.size(), max_rules, "rules in a queue", queue.meta.span, diagnostics);
  for (const Rule& rule : queue.rules) {
    if (check_condition(rule.when, rule.verb, rule.span, diagnostics))
      check_size(rule.when, "this rule", rule.span, diagnostics);
  }
}

}  // namespace kueuec
