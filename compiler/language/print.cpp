#include "compiler/language/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kueuec {
namespace {

std::string print_test(const Condition& test) {
  if (test.input == Input::PriorityGap || test.input == Input::QueueTimeGap) {
    return fmt::format("victim.{0} {1} workload.{0}",
                       test.input == Input::PriorityGap ? "priority" : "queued", spell(test.comparison));
  }
  return fmt::format("{} {} {}", spell(test.input), spell(test.comparison), test.constant);
}

std::string print(const Condition& condition) {
  using Kind = Condition::Kind;
  if (condition.kind == Kind::Test) return print_test(condition);
  if (condition.operands.empty()) {
    // The language has no `true` or `false` for a condition, so a test that says the same stands in.
    return fmt::format("workload.priority {} {}", condition.holds({}) ? "<=" : ">",
                       std::numeric_limits<std::int32_t>::max());
  }
  std::vector<std::string> operands;
  operands.reserve(condition.operands.size());
  for (const Condition& operand : condition.operands) operands.push_back(print(operand));
  return fmt::format("{}({})", condition.kind == Kind::Not ? "not " : "",
                     fmt::join(operands, condition.kind == Kind::All ? " and " : " or "));
}

}  // namespace

std::string print_rule(const PreemptionRule& rule) {
  const bool always_holds = rule.when.kind == Condition::Kind::All && rule.when.operands.empty();
  return fmt::format("preempt {}{}", spell(rule.scope), always_holds ? "" : " when " + print(rule.when));
}

std::string print_rules(const Queue& queue) {
  std::string text = fmt::format("extend queue \"{}\" {{\n", queue.meta.name);
  for (const PreemptionRule& rule : queue.preemption) text += fmt::format("  {}\n", print_rule(rule));
  return text + "}\n";
}

}  // namespace kueuec
