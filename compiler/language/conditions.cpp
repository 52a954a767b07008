#include "compiler/language/conditions.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/language/fields.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

/// Whom one side of a comparison is about, in the order that a `Condition` wants the sides in.
enum class Subject : std::uint8_t { Victim, Workload, Constant };
constexpr auto subjects = spelled_as("victim", "workload");

enum class Attribute : std::uint8_t { Priority, Queued };
constexpr auto spellings(Attribute) { return spelled_as("priority", "queued"); }

constexpr auto future_attributes =
    spelled_as("admissible", "age", "labels", "namespace", "pods", "requests", "running", "waiting");

struct Term {
  Subject subject = Subject::Constant;
  Attribute attribute = Attribute::Priority;
  std::int32_t constant = 0;
};

/// The comparison that says the same with its sides exchanged.
Comparison mirrored(Comparison comparison) {
  switch (comparison) {
    case Comparison::Less: return Comparison::Greater;
    case Comparison::LessOrEqual: return Comparison::GreaterOrEqual;
    case Comparison::GreaterOrEqual: return Comparison::LessOrEqual;
    case Comparison::Greater: return Comparison::Less;
    case Comparison::Equal:
    case Comparison::NotEqual: return comparison;
  }
  std::unreachable();
}

std::optional<Term> read_attribute(const Expression& access, const Evaluator& evaluator) {
  Diagnostics& diagnostics = evaluator.diagnostics();
  const Expression& base = access.operands.front();
  const auto* subject = std::ranges::find(subjects, base.text);
  if (base.kind != Kind::Word || subject == subjects.end()) {
    evaluator.mismatch(base, "`victim` or `workload`").with_help(did_you_mean(base.text, subjects));
    return std::nullopt;
  }
  const ast::Name& member = access.names.front();
  if (std::ranges::contains(future_attributes, member.value)) {
    diagnostics.error(Code::Unsupported, access.span,
                      fmt::format("`{}.{}` is not supported in this version", base.text, member.value));
    return std::nullopt;
  }
  const std::optional<Attribute> attribute = parse_spelling<Attribute>(member.value);
  if (!attribute) {
    report_unknown_key(member, spellings(Attribute{}), "a workload", diagnostics);
    return std::nullopt;
  }
  if (access.names.size() > 1) {
    evaluator.mismatch(access, "a priority or a queue time");
    return std::nullopt;
  }
  return Term{static_cast<Subject>(subject - subjects.begin()), *attribute};
}

std::optional<Term> read_term(const Expression& expression, const Evaluator& evaluator) {
  if (expression.kind == Kind::Access) return read_attribute(expression, evaluator);
  return evaluator.priority(expression).transform([](std::int32_t value) { return Term{.constant = value}; });
}

std::optional<Condition> read_comparison(const Expression& expression, const Evaluator& evaluator) {
  // Without one side, the type that the other should have is not known.
  std::optional<Term> left = read_term(expression.operands[0], evaluator);
  if (!left) return std::nullopt;
  std::optional<Term> right = read_term(expression.operands[1], evaluator);
  if (!right) return std::nullopt;

  if (left->attribute != right->attribute) {
    evaluator.diagnostics()
        .error(Code::WrongType, expression.span, "a queue time can only be compared with another")
        .with_help("`victim.queued > workload.queued` holds if the victim is newer");
    return std::nullopt;
  }
  if (left->subject == right->subject) {
    evaluator.diagnostics().error(Code::InvalidValue, expression.span,
                                  "this comparison always has the same outcome");
    return std::nullopt;
  }
  Comparison comparison = expression.comparison;
  if (left->subject > right->subject) {
    std::swap(left, right);
    comparison = mirrored(comparison);
  }
  if (left->attribute == Attribute::Queued) return Condition::test(Input::QueueTimeGap, comparison);
  if (right->subject == Subject::Workload) return Condition::test(Input::PriorityGap, comparison);
  return Condition::test(left->subject == Subject::Victim ? Input::VictimPriority : Input::WorkloadPriority,
                         comparison, right->constant);
}

}  // namespace

std::optional<Condition> read_condition(const Expression& expression, const Evaluator& evaluator) {
  switch (expression.kind) {
    case Kind::Comparison: return read_comparison(expression, evaluator);
    case Kind::Not:
      return read_condition(expression.operands.front(), evaluator).transform(Condition::negation);
    case Kind::And:
    case Kind::Or: break;
    case Kind::Access:
      if (read_attribute(expression, evaluator)) evaluator.mismatch(expression, "a condition");
      return std::nullopt;
    default:
      evaluator.mismatch(expression, "a condition")
          .with_help(expression.is_word("borrowing") ? "write `preempt borrowers while borrowing`" : "");
      return std::nullopt;
  }
  std::vector<Condition> operands;
  for (const Expression& operand : expression.operands) {
    if (std::optional<Condition> condition = read_condition(operand, evaluator))
      operands.push_back(std::move(*condition));
  }
  if (operands.size() < expression.operands.size()) return std::nullopt;
  return expression.kind == Kind::And ? Condition::all(std::move(operands))
                                      : Condition::any(std::move(operands));
}

}  // namespace kueuec::language
