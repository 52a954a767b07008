#include "compiler/language/conditions.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/language/fields.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

/// `workload.ATTRIBUTE` or `victim.ATTRIBUTE`, perhaps with a key.
struct Term {
  RuleSubject party = RuleSubject::Workload;
  /// Nothing for a priority or a queue time.
  std::optional<Attribute> attribute;
  bool is_queue_time = false;
  std::string key;

  Trait trait() const { return {party, *attribute, key}; }
  bool is_text() const { return attribute == Attribute::Label || attribute == Attribute::Namespace; }
  bool is_flag() const { return attribute >= Attribute::Admissible; }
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

Condition constant(bool value) { return value ? Condition() : Condition::any({}); }

/// Compares a whole number that is never negative with `numerator / denominator`.
Condition compare(const Term& term, Comparison comparison, Int128 numerator, Int128 denominator) {
  const auto at_least = [&](Int128 least) {
    if (least <= 0 || least > INT64_MAX) return constant(least <= 0);
    Trait trait = term.trait();
    trait.least = static_cast<std::int64_t>(least);
    return Condition::test(std::move(trait));
  };
  Condition reaches = at_least((numerator + denominator - 1) / denominator);
  Condition exceeds = at_least(numerator < 0 ? 0 : numerator / denominator + 1);
  switch (comparison) {
    case Comparison::Less: return Condition::negation(reaches);
    case Comparison::LessOrEqual: return Condition::negation(exceeds);
    case Comparison::Equal: return Condition::all({reaches, Condition::negation(exceeds)});
    case Comparison::NotEqual: return Condition::any({Condition::negation(reaches), exceeds});
    case Comparison::GreaterOrEqual: return reaches;
    case Comparison::Greater: return exceeds;
  }
  std::unreachable();
}

class ConditionReader {
 public:
  ConditionReader(Verb verb, const Evaluator& evaluator)
      : verb_(verb), evaluator_(evaluator), diagnostics_(evaluator.diagnostics()) {}

  std::optional<Condition> read(const Expression& expression) const {
    if (expression.is_boolean()) return constant(expression.is_word("true"));
    const std::span<const Expression> operands = expression.operands;
    switch (expression.kind) {
      case Kind::Comparison:
        return read_comparison(operands[0], expression.comparison, operands[1], expression.span);
      case Kind::In: return read_membership(operands[0], operands[1], expression.span);
      case Kind::Not: return read(operands.front()).transform(Condition::negation);
      case Kind::And:
        return read_each(operands, [&](const Expression& each) { return read(each); })
            .transform(Condition::all);
      case Kind::Or:
        return read_each(operands, [&](const Expression& each) { return read(each); })
            .transform(Condition::any);
      case Kind::Access: return read_flag(expression);
      default:
        evaluator_.mismatch(expression, "a condition")
            .with_help(expression.is_word("borrowing") ? "write `preempt borrowers while borrowing`" : "");
        return std::nullopt;
    }
  }

 private:
  static std::optional<std::vector<Condition>> read_each(
      std::span<const Expression> parts,
      llvm::function_ref<std::optional<Condition>(const Expression&)> read_one) {
    std::vector<Condition> conditions;
    for (const Expression& part : parts) {
      if (std::optional<Condition> condition = read_one(part)) conditions.push_back(std::move(*condition));
    }
    if (conditions.size() < parts.size()) return std::nullopt;
    return conditions;
  }

  std::nullopt_t refuse(Code code, Span span, std::string message, std::string help = "") const {
    diagnostics_.error(code, span, std::move(message)).with_help(std::move(help));
    return std::nullopt;
  }

  /// `labels` may stand without a key only after `in`.
  std::optional<Term> read_term(const Expression& access, bool may_lack_key = false) const {
    const Expression& base = access.operands.front();
    const std::optional<RuleSubject> party =
        base.kind == Kind::Word ? parse_spelling<RuleSubject>(base.text) : std::nullopt;
    if (!party) {
      evaluator_.mismatch(base, "`victim` or `workload`")
          .with_help(did_you_mean(base.text, spellings(RuleSubject{})));
      return std::nullopt;
    }
    const ast::Name& member = access.names.front();
    Term term{*party, parse_spelling<Attribute>(member.value), member.value == "queued"};
    if (!term.attribute && !term.is_queue_time && member.value != "priority") {
      std::vector<std::string_view> members = {"priority", "queued"};
      members.append_range(spellings(Attribute{}));
      report_unknown_key(member, members, "a workload", diagnostics_);
      return std::nullopt;
    }
    if (const std::string_view why = why_not_askable(verb_, term.party, term.attribute); !why.empty())
      return refuse(Code::InvalidValue, access.span,
                    fmt::format("this rule cannot ask about `{}.{}`: {}", base.text, member.value, why));

    const bool has_keys = term.attribute == Attribute::Label || term.attribute == Attribute::Request;
    if (access.names.size() > (has_keys ? 2 : 1))
      return refuse(Code::UnknownField, access.names.back().span,
                    ticked(member.value) + " has no such member");
    if (access.names.size() == 1) {
      if (!has_keys || may_lack_key) return term;
      return refuse(Code::MissingField, access.span, ticked(member.value) + " needs a key",
                    fmt::format("write `{}.{}.KEY`", base.text, member.value));
    }
    const std::optional<Reference> key = term.attribute == Attribute::Request
                                             ? evaluator_.symbols().resolve_resource(access.names.back())
                                             : access.names.back();
    if (!key) return std::nullopt;
    term.key = key->value;
    return term;
  }

  std::optional<Condition> read_flag(const Expression& access) const {
    const std::optional<Term> term = read_term(access);
    if (term && term->is_flag()) return Condition::test(term->trait());
    if (term) evaluator_.mismatch(access, "a condition");
    return std::nullopt;
  }

  std::optional<Condition> is_one_of(const Term& term, std::span<const Expression> texts) const {
    Trait trait = term.trait();
    for (const Expression& text : texts) {
      const std::optional<Reference> value = evaluator_.string(text);
      if (!value) return std::nullopt;
      trait.values.push_back(value->value);
    }
    std::ranges::sort(trait.values);
    return texts.empty() ? constant(false) : Condition::test(std::move(trait));
  }

  std::optional<Condition> read_membership(const Expression& item, const Expression& collection,
                                           Span span) const {
    if (collection.kind == Kind::Access) {
      std::optional<Term> term = read_term(collection, true);
      const std::optional<Reference> key = evaluator_.string(item);
      if (!term || !key) return std::nullopt;
      if (term->attribute != Attribute::Label || collection.names.size() > 1)
        return refuse(Code::WrongType, collection.span, "expected a list, or a workload's `labels`");
      term->key = key->value;
      return Condition::test(term->trait());
    }
    const std::span<const Expression> items = evaluator_.list(collection, "a list");
    if (collection.kind != Kind::List) return std::nullopt;
    if (item.kind == Kind::Access) {
      const std::optional<Term> term = read_term(item);
      if (!term) return std::nullopt;
      if (term->is_text()) return is_one_of(*term, items);
    }
    return read_each(
               items,
               [&](const Expression& each) { return read_comparison(item, Comparison::Equal, each, span); })
        .transform(Condition::any);
  }

  std::optional<Condition> read_comparison(const Expression& left, Comparison comparison,
                                           const Expression& right, Span span) const {
    if (left.kind != Kind::Access && right.kind == Kind::Access)
      return read_comparison(right, mirrored(comparison), left, span);
    if (left.kind != Kind::Access) {
      const std::optional<std::int32_t> first = evaluator_.priority(left);
      const std::optional<std::int32_t> second = first ? evaluator_.priority(right) : std::nullopt;
      return second ? std::optional(constant(satisfies(*first <=> *second, comparison))) : std::nullopt;
    }
    // Without one side, the type that the other should have is not known.
    const std::optional<Term> term = read_term(left);
    if (!term) return std::nullopt;
    if (right.kind != Kind::Access) return compare_with_value(*term, comparison, right, span);
    const std::optional<Term> other = read_term(right);
    if (!other) return std::nullopt;
    if (term->attribute || other->attribute)
      return refuse(Code::WrongType, span, "two workloads can only be compared by `priority` or `queued`");
    if (term->is_queue_time != other->is_queue_time) return refuse_queue_time(span);
    if (term->party == other->party)
      return refuse(Code::InvalidValue, span, "this comparison always has the same outcome");
    return Condition::test(term->is_queue_time ? Input::QueueTimeGap : Input::PriorityGap,
                           term->party == RuleSubject::Victim ? comparison : mirrored(comparison));
  }

  std::nullopt_t refuse_queue_time(Span span) const {
    return refuse(Code::WrongType, span, "a queue time can only be compared with another",
                  "`victim.queued > workload.queued` holds if the victim is newer");
  }

  std::optional<Condition> compare_with_value(const Term& term, Comparison comparison,
                                              const Expression& value, Span span) const {
    if (term.is_queue_time) return refuse_queue_time(span);
    if (!term.attribute) {
      const Input input = term.party == RuleSubject::Victim ? Input::VictimPriority : Input::WorkloadPriority;
      return evaluator_.priority(value).transform(
          [&](std::int32_t priority) { return Condition::test(input, comparison, priority); });
    }
    if (term.is_flag())
      return refuse(Code::WrongType, span, ticked(spell(*term.attribute)) + " is a condition by itself");
    if (term.is_text()) {
      if (comparison == Comparison::Equal) return is_one_of(term, {&value, 1});
      if (comparison == Comparison::NotEqual)
        return is_one_of(term, {&value, 1}).transform(Condition::negation);
      return refuse(Code::WrongType, span, "text can only be compared with `==`, `!=` and `in`");
    }
    if (term.attribute == Attribute::Request) {
      const Int128 unit = Quantity::from_amount(Amount(1), term.key).nanos();
      return evaluator_.quantity(value).transform(
          [&](Quantity amount) { return compare(term, comparison, amount.nanos(), unit); });
    }
    if (term.attribute == Attribute::Pods || term.attribute == Attribute::Evictions)
      return evaluator_.integer(value).transform(
          [&](std::int32_t count) { return compare(term, comparison, count, 1); });
    return evaluator_.duration(value).transform(
        [&](Duration time) { return compare(term, comparison, time.nanos, Duration::nanos_per_second); });
  }

  Verb verb_;
  const Evaluator& evaluator_;
  Diagnostics& diagnostics_;
};

}  // namespace

std::optional<Condition> read_condition(const Expression& expression, Verb verb, const Evaluator& evaluator) {
  return ConditionReader(verb, evaluator).read(expression);
}

}  // namespace kueuec::language
