#include "compiler/policy/label_rules.h"

#include <fmt/format.h>

#include "compiler/policy/names.h"

namespace kueuec {

void check_label(std::string_view key, std::string_view value, Span span, Diagnostics& diagnostics) {
  check_name(NameRule::Qualified, key, "label", span, diagnostics);
  check_name(NameRule::LabelValue, value, "label", span, diagnostics);
}

void check_namespace_test(const Requirement& requirement, Span span, Diagnostics& diagnostics) {
  check_name(NameRule::Qualified, requirement.key, "label", span, diagnostics);
  for (const std::string& value : requirement.values)
    check_name(NameRule::LabelValue, value, "label", span, diagnostics);
  const bool takes_values = requirement.op == Operator::In || requirement.op == Operator::NotIn;
  if (requirement.op == Operator::Gt || requirement.op == Operator::Lt) {
    diagnostics.error(Code::InvalidValue, span,
                      fmt::format("a namespace selector cannot use `{}`", spell(requirement.op)));
  } else if (takes_values == requirement.values.empty()) {
    diagnostics.error(Code::InvalidValue, span,
                      fmt::format("`{}` {}", spell(requirement.op),
                                  takes_values ? "needs at least one value" : "takes no values"));
  }
}

void check_taint(const Taint& taint, Span span, Diagnostics& diagnostics) {
  check_name(NameRule::Qualified, taint.key, "taint", span, diagnostics);
  check_name(NameRule::LabelValue, taint.value, "taint", span, diagnostics);
}

void check_flavor_toleration(const Toleration& toleration, Span span, Diagnostics& diagnostics) {
  const auto invalid = [&](const char* message) { diagnostics.error(Code::InvalidValue, span, message); };
  const bool exists = toleration.op == TolerationOperator::Exists;
  if (!exists && toleration.op != TolerationOperator::Equal)
    invalid("a flavor's toleration must use `Equal` or `Exists`");
  if (toleration.key.empty() && !exists) invalid("a toleration without a key must use `Exists`");
  if (!toleration.key.empty()) check_name(NameRule::Qualified, toleration.key, "taint", span, diagnostics);
  if (exists && !toleration.value.empty()) invalid("a toleration that uses `Exists` takes no value");
  check_name(NameRule::LabelValue, toleration.value, "taint", span, diagnostics);
  if (toleration.seconds && toleration.effect != TaintEffect::NoExecute)
    invalid("only a `NoExecute` toleration can expire");
}

}  // namespace kueuec
