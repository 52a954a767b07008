#include "compiler/language/body.h"

#include "compiler/language/conditions.h"
#include "compiler/language/fields.h"
#include "compiler/language/policies.h"
#include "compiler/language/quota.h"

namespace kueuec::language {
namespace {

std::size_t elements_in(const ast::Expression& expression) {
  std::size_t size = 1 + size_of(expression.text);
  for (const ast::Name& name : expression.names) size += size_of(name.value);
  for (const ast::Expression& operand : expression.operands) size += elements_in(operand);
  return size;
}

class BodyReader {
 public:
  BodyReader(BodyOwner owner, Body& body, Policies& policies, const Evaluator& evaluator)
      : owner_(owner), body_(&body), policies_(&policies), evaluator_(&evaluator) {}

  void read(const ast::Setting& setting, const ast::Statement& statement) {
    if (auto value = read_setting(setting, statement.span, spell(owner_), *evaluator_))
      body_->items.push_back({std::move(*value), elements_in(setting.value)});
  }

  void read(const ast::Scan& scan, const ast::Statement& statement) {
    const SettingKey key = scan.when_borrowing ? SettingKey::WhenBorrowing : SettingKey::WhenPreempting;
    body_->items.push_back({Setting{key, statement.span, scan.choice}});
  }

  void read(const ast::Prefer& prefer, const ast::Statement& statement) {
    body_->items.push_back({Setting{SettingKey::Preference, statement.span, prefer.preference}});
  }

  void read(const ast::Only& only, const ast::Statement& statement) {
    for (Setting& setting : read_only(only, statement.span, *evaluator_))
      body_->items.push_back({std::move(setting), elements_in(only.limits)});
  }

  void read(const ast::Preempt& rule, const ast::Statement& statement) {
    if (!rule.when) {
      body_->items.push_back({PreemptionRule{rule.scope, {}, statement.span}});
    } else if (std::optional<Condition> when = read_condition(*rule.when, *evaluator_)) {
      body_->items.push_back(
          {PreemptionRule{rule.scope, std::move(*when), statement.span}, elements_in(*rule.when)});
    }
  }

  void read(const ast::Quota& quota, const ast::Statement&) {
    if (std::optional<FlavorQuota> value = read_quota(quota, *evaluator_))
      body_->items.push_back({std::move(*value)});
  }

  void read(const ast::Use& use, const ast::Statement& statement) {
    if (const std::optional<PolicyId> policy = policies_->resolve(use.policy))
      body_->items.push_back({Use{*policy, statement.span}});
  }

  void read(const ast::Without& without, const ast::Statement& statement) {
    if (owner_ == BodyOwner::Policy) {
      report_misplaced(statement, spell(owner_), evaluator_->diagnostics());
    } else if (const std::optional<PolicyId> policy = policies_->resolve(without.policy)) {
      body_->without.push_back({*policy, statement.span});
    }
  }

  void read(const auto&, const ast::Statement& statement) {
    if (owner_ != BodyOwner::Cohort || !declares_member(statement))
      report_misplaced(statement, spell(owner_), evaluator_->diagnostics());
  }

 private:
  BodyOwner owner_;
  Body* body_;
  Policies* policies_;
  const Evaluator* evaluator_;
};

}  // namespace

bool declares_member(const ast::Statement& statement) {
  using Kind = ast::Declaration::Kind;
  const auto* declaration = statement.as<ast::Declaration>();
  return declaration != nullptr && (declaration->kind == Kind::Queue || declaration->kind == Kind::Cohort);
}

void read_body(const ast::Block& block, BodyOwner owner, Body& body, Policies& policies,
               const Evaluator& evaluator) {
  BodyReader reader(owner, body, policies, evaluator);
  for (const ast::Statement& statement : block)
    std::visit([&](const auto& node) { reader.read(node, statement); }, statement.node);
}

}  // namespace kueuec::language
