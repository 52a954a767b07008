#include "compiler/language/evaluator.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "compiler/language/fields.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

std::vector<Toleration> tolerations_of(std::span<const Taint> taints) {
  std::vector<Toleration> tolerations(taints.size());
  std::ranges::transform(taints, tolerations.begin(), Toleration::of);
  return tolerations;
}

}  // namespace

Diagnostic& Evaluator::mismatch(const Expression& expression, std::string_view wanted) const {
  return diagnostics_->report(wrong_type(expression, wanted));
}

std::optional<Reference> Evaluator::string(const Expression& expression) const {
  if (expression.kind == Kind::String) return Reference{expression.text, expression.span};
  Diagnostic& error = mismatch(expression, "a string");
  if (expression.kind == Kind::Word || expression.kind == Kind::Number)
    error.with_help(fmt::format(R"(write `"{}"`)", expression.text));
  return std::nullopt;
}

std::vector<Reference> Evaluator::strings(const Expression& expression) const {
  std::vector<Reference> result;
  for (const Expression& item : list(expression, "a list of strings")) {
    if (std::optional<Reference> text = string(item)) result.push_back(std::move(*text));
  }
  return result;
}

std::optional<std::int32_t> Evaluator::integer(const Expression& expression) const {
  if (expression.kind != Kind::Number ||
      expression.text.find_first_not_of("-0123456789") != std::string::npos) {
    mismatch(expression, "a whole number");
    return std::nullopt;
  }
  if (std::int32_t value = 0; llvm::to_integer(expression.text, value, 10)) return value;
  diagnostics_->error(Code::InvalidValue, expression.span,
                      ticked(expression.text) + " does not fit in 32 bits");
  return std::nullopt;
}

std::optional<std::int32_t> Evaluator::priority(const Expression& expression) const {
  if (!is_name(expression)) return integer(expression);
  const Symbol* symbol = symbols_->resolve(ExternalKind::Priority, {expression.text, expression.span});
  if (!symbol) return std::nullopt;
  if (symbol->index) return policy_->priorities[*symbol->index].value;
  diagnostics_
      ->error(Code::InvalidValue, expression.span,
              fmt::format("the value of priority `{}` is not known", expression.text))
      .label(symbol->span, "it is defined elsewhere")
      .with_help("write the number, or give its definition as context");
  return std::nullopt;
}

std::optional<Duration> Evaluator::duration(const Expression& expression) const {
  if (expression.kind != Kind::Number) {
    mismatch(expression, "a duration");
    return std::nullopt;
  }
  const std::optional<Duration> value = Duration::parse(expression.text);
  if (value && value->nanos >= 0) return value;
  diagnostics_->error(Code::InvalidValue, expression.span, ticked(expression.text) + " is not a duration")
      .with_help("a duration has a unit and no sign: `30s`, `10m`, `1h30m`");
  return std::nullopt;
}

std::optional<Quantity> Evaluator::quantity(const Expression& expression) const {
  if (expression.kind != Kind::Number) {
    Diagnostic& error = mismatch(expression, "a quantity");
    if (expression.kind == Kind::String && Quantity::parse(expression.text))
      error.with_help("remove the quotes");
    return std::nullopt;
  }
  const std::optional<Quantity> value = Quantity::parse(expression.text);
  if (!value) {
    diagnostics_->error(Code::InvalidValue, expression.span, ticked(expression.text) + " is not a quantity")
        .with_help("quantities are spelled as in Kubernetes: `8`, `500m`, `1.5k`, `64Gi`");
  }
  return value;
}

std::optional<Reference> Evaluator::name(ExternalKind kind, const Expression& expression) const {
  if (!is_name(expression)) {
    mismatch(expression, fmt::format("the name of a {}", spell(kind)));
    return std::nullopt;
  }
  Reference result{expression.text, expression.span};
  if (!symbols_->resolve(kind, result)) return std::nullopt;
  return result;
}

std::span<const Expression> Evaluator::list(const Expression& expression, std::string_view wanted) const {
  if (expression.kind == Kind::List) return expression.operands;
  mismatch(expression, wanted);
  return {};
}

std::vector<Evaluator::Entry> Evaluator::record(const Expression& expression, std::string_view wanted) const {
  if (expression.kind != Kind::Record) {
    mismatch(expression, wanted);
    return {};
  }
  std::vector<Entry> entries;
  llvm::StringMap<Span> seen;
  for (std::size_t i = 0; i < expression.names.size(); ++i) {
    const ast::Name& key = expression.names[i];
    if (const auto [first, is_new] = seen.try_emplace(key.value, key.span); is_new) {
      entries.push_back({&key, &expression.operands[i]});
    } else {
      report_repeated_key(key, first->second, *diagnostics_);
    }
  }
  return entries;
}

ResourceList Evaluator::resources(const Expression& expression) const {
  ResourceList result;
  // An alias and its key are two spellings of one resource.
  llvm::StringMap<Span> seen;
  for (const auto [key, value] : record(expression, "a record of quantities")) {
    const std::optional<Reference> resource = symbols_->resolve_resource(*key);
    const std::optional<Quantity> amount = quantity(*value);
    if (!resource || !amount) continue;
    if (const auto [first, is_new] = seen.try_emplace(resource->value, key->span); !is_new)
      report_repeated_key(*resource, first->second, *diagnostics_);
    result.emplace(resource->value, *amount);
  }
  return result;
}

Labels Evaluator::labels(const Expression& expression) {
  constexpr std::string_view wanted = "a record of labels";
  if (expression.kind == Kind::Access) {
    const std::optional<MemberKey> key = member(expression, {FlavorMember::Labels}, wanted);
    return key ? policy_->flavors[key->first].node_labels : Labels();
  }
  if (expression.kind != Kind::Arithmetic) return strings_by_key(expression, wanted);
  Labels result;
  for (const Expression& part : expression.operands | std::views::reverse) result.merge(labels(part));
  return result;
}

Labels Evaluator::strings_by_key(const Expression& expression, std::string_view wanted) const {
  Labels result;
  for (const auto [key, value] : record(expression, wanted)) {
    if (std::optional<Reference> text = string(*value)) result.emplace(key->value, std::move(text->value));
  }
  return result;
}

std::vector<Taint> Evaluator::taints(const Expression& expression) {
  constexpr std::string_view wanted = "a list of taints";
  if (expression.kind == Kind::Access) {
    const std::optional<MemberKey> key = member(expression, {FlavorMember::Taints}, wanted);
    return key ? policy_->flavors[key->first].taints : std::vector<Taint>();
  }
  std::vector<Taint> result;
  if (expression.kind == Kind::Arithmetic) {
    for (const Expression& part : expression.operands) result.append_range(taints(part));
    return result;
  }
  for (const Expression& item : list(expression, wanted)) {
    if (std::optional<Taint> value = taint(item)) result.push_back(std::move(*value));
  }
  return result;
}

std::vector<Toleration> Evaluator::tolerations(const Expression& expression) {
  constexpr std::string_view wanted = "a list of tolerations";
  if (expression.kind == Kind::Access) {
    const auto key = member(expression, {FlavorMember::Taints, FlavorMember::Tolerations}, wanted);
    if (!key) return {};
    const Flavor& flavor = policy_->flavors[key->first];
    return key->second == FlavorMember::Taints ? tolerations_of(flavor.taints) : flavor.tolerations;
  }
  std::vector<Toleration> result;
  if (expression.kind == Kind::Arithmetic) {
    for (const Expression& part : expression.operands) result.append_range(tolerations(part));
    return result;
  }
  for (const Expression& item : list(expression, wanted)) {
    if (std::optional<Toleration> value = toleration(item)) result.push_back(std::move(*value));
  }
  return result;
}

std::optional<std::size_t> Evaluator::one_of(const Expression& expression,
                                             std::span<const std::string_view> choices,
                                             std::string_view noun) const {
  if (!is_name(expression)) {
    mismatch(expression, noun);
    return std::nullopt;
  }
  if (const auto found = std::ranges::find(choices, expression.text); found != choices.end())
    return found - choices.begin();
  diagnostics_
      ->error(Code::InvalidValue, expression.span, fmt::format("`{}` is not {}", expression.text, noun))
      .with_help(suggest(expression.text, choices));
  return std::nullopt;
}

std::optional<Taint> Evaluator::taint(const Expression& expression) const {
  const std::optional<Reference> text = string(expression);
  if (!text) return std::nullopt;
  const auto [label, effect_name] = llvm::StringRef(text->value).rsplit(':');
  const auto [key, value] = label.split('=');
  const std::optional<TaintEffect> effect = parse_spelling<TaintEffect>(effect_name);
  if (effect && !key.empty()) return Taint{key.str(), value.str(), *effect};
  diagnostics_->error(Code::InvalidValue, expression.span, ticked(text->value) + " is not a taint")
      .with_help(effect || effect_name.empty() ? "write `KEY:EFFECT` or `KEY=VALUE:EFFECT`"
                                               : suggest(effect_name, spellings(TaintEffect{})));
  return std::nullopt;
}

std::optional<Toleration> Evaluator::toleration(const Expression& expression) const {
  if (expression.kind == Kind::String) return taint(expression).transform(Toleration::of);
  if (expression.kind != Kind::Record) {
    mismatch(expression, "a taint in quotes or a record");
    return std::nullopt;
  }
  const Fields fields(expression, spelled_as("key", "operator", "value", "effect", "seconds"), "a toleration",
                      *diagnostics_);
  Toleration result;
  if (const auto* key = fields["key"]) result.key = string(*key).value_or(Reference()).value;
  if (const auto* op = fields["operator"])
    result.op = choice<TolerationOperator>(*op, "an operator").value_or(result.op);
  if (const auto* value = fields["value"]) result.value = string(*value).value_or(Reference()).value;
  if (const auto* effect = fields["effect"]) result.effect = choice<TaintEffect>(*effect, "an effect");
  if (const auto* seconds = fields["seconds"]) result.seconds = integer(*seconds);
  return result;
}

std::optional<Evaluator::MemberKey> Evaluator::member(const Expression& access,
                                                      std::initializer_list<FlavorMember> accepted,
                                                      std::string_view wanted) {
  const std::optional<Reference> flavor_name = name(ExternalKind::Flavor, access.operands.front());
  if (!flavor_name) return std::nullopt;
  const ast::Name& member_name = access.names.front();
  const std::optional<FlavorMember> which = parse_spelling<FlavorMember>(member_name.value);
  if (!which) {
    report_unknown_key(member_name, spellings(FlavorMember{}), "a flavor", *diagnostics_);
    return std::nullopt;
  }
  if (access.names.size() > 1 || !std::ranges::contains(accepted, *which)) {
    mismatch(access, wanted);
    return std::nullopt;
  }
  const Symbol& symbol = *symbols_->find(ExternalKind::Flavor, flavor_name->value);
  if (!symbol.index) {
    diagnostics_
        ->error(Code::InvalidValue, access.span,
                fmt::format("the {} of flavor `{}` are not known", spell(*which), flavor_name->value))
        .label(symbol.span, "it is defined elsewhere");
    return std::nullopt;
  }
  const MemberKey key(*symbol.index, *which);
  if (!force(key, access.span)) return std::nullopt;
  const Flavor& flavor = policy_->flavors[key.first];
  const std::size_t size = flavor.node_labels.size() + flavor.taints.size() + flavor.tolerations.size();
  return budget_->spend(size, access.span) ? std::optional(key) : std::nullopt;
}

void Evaluator::defer(std::size_t flavor, FlavorMember member, const Expression& expression) {
  deferred_.emplace(MemberKey(flavor, member), Deferred{&expression});
}

void Evaluator::finish_flavors() {
  while (!deferred_.empty()) force(deferred_.begin()->first, {});
}

bool Evaluator::force(MemberKey key, Span use) {
  const auto found = deferred_.find(key);
  if (found == deferred_.end()) return true;
  const Expression& expression = *found->second.expression;
  Flavor& flavor = policy_->flavors[key.first];
  if (found->second.is_being_evaluated) {
    Diagnostic& error = diagnostics_->error(
        Code::Cycle, use,
        fmt::format("the {} of flavor `{}` depend on themselves", spell(key.second), flavor.meta.name));
    if (expression.span != use) error.label(expression.span, "they are taken from here");
    return false;
  }
  if (depth_ > max_depth) {
    diagnostics_->error(Code::LimitExceeded, use,
                        fmt::format("a member can pass through {} flavors at most", max_depth));
    return false;
  }

  found->second.is_being_evaluated = true;
  ++depth_;
  switch (key.second) {
    case FlavorMember::Labels: flavor.node_labels = labels(expression); break;
    case FlavorMember::Taints: flavor.taints = taints(expression); break;
    case FlavorMember::Tolerations: flavor.tolerations = tolerations(expression); break;
  }
  --depth_;
  deferred_.erase(found);
  return true;
}

}  // namespace kueuec::language
