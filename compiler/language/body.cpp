#include "compiler/language/body.h"

#include "compiler/language/conditions.h"
#include "compiler/language/fields.h"
#include "compiler/language/quota.h"

namespace kueuec::language {
namespace {

class BodyReader {
 public:
  BodyReader(BodyOwner owner, Body& body, const Evaluator& evaluator)
      : owner_(owner), body_(&body), evaluator_(&evaluator) {}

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
    } else if (std::optional<Condition> when = read_condition(*rule.when, Verb::Protect, *evaluator_)) {
      body_->items.push_back(
          {PreemptionRule{rule.scope, std::move(*when), statement.span}, elements_in(*rule.when)});
    }
  }

  void read(const ast::Rule& written, const ast::Statement& statement) {
    Rule rule{.verb = written.verb, .span = statement.span};
    std::size_t size = 1;
    if (written.argument) {
      read_argument(*written.argument, rule);
      size += elements_in(*written.argument);
    }
    if (written.when) {
      std::optional<Condition> when = read_condition(*written.when, rule.verb, *evaluator_);
      if (!when) return;
      rule.when = std::move(*when);
      size += elements_in(*written.when);
    }
    body_->items.push_back({std::move(rule), size});
  }

  void read(const ast::Quota& quota, const ast::Statement&) {
    if (std::optional<FlavorQuota> value = read_quota(quota, *evaluator_))
      body_->items.push_back({std::move(*value)});
  }

  void read(const ast::Use& use, const ast::Statement& statement) {
    body_->items.push_back({Use{use.instance, statement.span}});
  }

  void read(const ast::Without&, const ast::Statement& statement) {
    if (owner_ == BodyOwner::Policy) {
      report_misplaced(statement, spell(owner_), evaluator_->diagnostics());
    } else {
      body_->without.push_back(&statement);
    }
  }

  void read(const auto&, const ast::Statement& statement) {
    if (owner_ != BodyOwner::Cohort || !declares_member(statement))
      report_misplaced(statement, spell(owner_), evaluator_->diagnostics());
  }

 private:
  void read_argument(const ast::Expression& argument, Rule& rule) const {
    if (rule.verb == Verb::Boost) rule.boost = evaluator_->integer(argument).value_or(0);
    if (rule.verb == Verb::Reject) rule.reason = evaluator_->string(argument).value_or(Reference()).value;
    if (rule.verb != Verb::Flavors) return;
    if (argument.kind == ast::Expression::Kind::List && argument.operands.empty())
      evaluator_->diagnostics()
          .error(Code::InvalidValue, argument.span, "this lists no flavor")
          .with_help("to keep a workload out, use `reject`");
    for (const ast::Expression& item : evaluator_->list(argument, "a list of flavors")) {
      if (std::optional<Reference> flavor = evaluator_->name(ExternalKind::Flavor, item))
        rule.flavors.push_back(std::move(flavor->value));
    }
  }

  BodyOwner owner_;
  Body* body_;

  const Evaluator* evaluator_;
};

}  // namespace

bool declares_member(const ast::Statement& statement) {
  using Kind = ast::Declaration::Kind;
  const auto* declaration = statement.as<ast::Declaration>();
  return declaration != nullptr && (declaration->kind == Kind::Queue || declaration->kind == Kind::Cohort);
}

void read_body(const ast::Block& block, BodyOwner owner, Body& body, const Evaluator& evaluator) {
  BodyReader reader(owner, body, evaluator);
  for (const ast::Statement& statement : block)
    std::visit([&](const auto& node) { reader.read(node, statement); }, statement.node);
}

}  // namespace kueuec::language
