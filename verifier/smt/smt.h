#pragma once

// Writing formulas, and asking whether they can hold.

#include <functional>
#include <span>
#include <vector>

#include "verifier/smt/solver_cache.h"

namespace kueuec::smt {

/// An integer or a truth value. It lives as long as its solver.
struct Term {
  Formula* formula = nullptr;
  NodeId node = no_id<NodeId>;

  /// Whether it is false whatever the variables are, as far as constants alone tell.
  bool is_false() const { return (*formula)[node].is_constant() && (*formula)[node].number == 0; }
  /// `amount` as a term of the same formula.
  Term constant(Amount amount) const { return {formula, formula->add(Formula::Op::Number, amount.units())}; }
};

template <class... Rest>
Term apply(Formula::Op op, Term first, Rest... rest) {
  return {first.formula, first.formula->add(op, 0, std::array{first.node, rest.node...})};
}

inline Term operator*(Amount factor, Term term) {
  return {term.formula, term.formula->add(Formula::Op::Scale, factor.units(), {&term.node, 1})};
}
inline Term operator+(Term a, Term b) { return apply(Formula::Op::Sum, a, b); }
inline Term operator-(Term a, Term b) { return a + Amount(-1) * b; }
inline Term operator<=(Term a, Term b) { return apply(Formula::Op::AtMost, a, b); }
inline Term operator==(Term a, Term b) { return apply(Formula::Op::Equal, a, b); }
inline Term operator&&(Term a, Term b) { return apply(Formula::Op::All, a, b); }
inline Term operator||(Term a, Term b) { return apply(Formula::Op::Any, a, b); }
inline Term operator&&(Term a, bool b) {
  return b ? a : Term{a.formula, a.formula->add(Formula::Op::Truth, 0)};
}
inline Term operator||(Term a, bool b) {
  return b ? Term{a.formula, a.formula->add(Formula::Op::Truth, 1)} : a;
}
inline Term operator!(Term term) { return apply(Formula::Op::Not, term); }
inline Term if_then_else(Term condition, Term then, Term otherwise) {
  return apply(Formula::Op::IfThenElse, condition, then, otherwise);
}

inline Term operator>(Term a, Term b) { return !(a <= b); }
inline Term operator>=(Term a, Term b) { return b <= a; }
inline Term operator<=(Term a, Amount b) { return a <= a.constant(b); }
inline Term operator>(Term a, Amount b) { return a > a.constant(b); }
inline Term operator>=(Term a, Amount b) { return a.constant(b) <= a; }
inline Term equals(Term a, Amount b) { return a == a.constant(b); }
inline Term implies(Term a, Term b) { return !a || b; }
inline Term only_if(Term condition, Term amount) {
  return if_then_else(condition, amount, amount.constant({}));
}
inline Term constant_like(Term term, Amount value) { return term.constant(value); }
inline Term min(Term a, Term b) { return if_then_else(a <= b, a, b); }
inline Term or_zero_if_negative(Term a) { return if_then_else(a >= Amount(), a, a.constant({})); }

class Solver {
 public:
  /// With symbolic numbers, Z3 is told only how they compare. What is then impossible is so for any numbers
  /// that compare alike, and one answer serves them all. There are no models.
  enum class Numbers : std::uint8_t { Exact, Symbolic };

  explicit Solver(SolverCache& solver_cache, Numbers numbers = Numbers::Exact) : solver_cache_(solver_cache) {
    if (numbers == Numbers::Symbolic) formula_.make_numbers_symbolic(Amount::largest_request().units());
  }
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver() = default;

  Term constant(Amount amount) { return {&formula_, formula_.add(Formula::Op::Number, amount.units())}; }
  Term truth(bool value) { return {&formula_, formula_.add(Formula::Op::Truth, value ? 1 : 0)}; }
  Term new_boolean() { return {&formula_, formula_.add_variable(Formula::Op::Boolean)}; }
  /// One that can hold only if `condition` does.
  Term new_boolean(Term condition) { return condition.is_false() ? condition : condition && new_boolean(); }
  Term new_boolean(bool may_hold) { return new_boolean(truth(may_hold)); }
  Term new_integer(Amount least, Amount most) { return new_integer(constant(least), constant(most)); }
  Term new_integer(Term least, Term most);
  Term sum(std::span<const Term> terms) { return join(Formula::Op::Sum, terms); }
  Term any(std::span<const Term> terms) { return join(Formula::Op::Any, terms); }
  Term all(std::span<const Term> terms) { return join(Formula::Op::All, terms); }
  Term sum(auto&& items, const auto& term_for) { return sum(terms_for(items, term_for)); }
  Term any(auto&& items, const auto& term_for) { return any(terms_for(items, term_for)); }
  Term all(auto&& items, const auto& term_for) { return all(terms_for(items, term_for)); }
  Term count(auto&& items, const auto& term_for) { return count(terms_for(items, term_for)); }
  /// How many of the terms hold.
  Term count(std::span<const Term> terms);
  /// For a wish: it holds only if `term` is a multiple of `unit`, and can always hold if it is.
  Term is_multiple(Term term, Amount unit);

  /// A fact of the model, for every later question. The facts together must be able to hold: if they cannot,
  /// the model is wrong, and rules nothing out.
  void require(Term fact) { facts_.push_back(fact.node); }
  /// A premise of every later question, which may well be impossible.
  void suppose(Term premise) { premises_.push_back(premise.node); }

  /// Whether `question` can hold together with the facts and the premises.
  Answer decide(Term question);
  /// False only if `question` surely cannot hold. It leaves no model, and is much quicker than `ask`.
  bool may_hold(Term question);
  /// Whether `question` can hold. If so, keeps a model in which it does, along with as many of `wishes` as
  /// can be granted in their order.
  Answer ask(Term question, std::span<const Term> wishes = {});

  /// In the last model.
  Amount value(Term term) const;
  bool holds(Term term) const { return !value(term).is_zero(); }

 private:
  static std::vector<Term> terms_for(auto&& items, const auto& term_for) {
    std::vector<Term> terms;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): not every range knows its size.
    for (const auto& item : items) terms.push_back(std::invoke(term_for, item));
    return terms;
  }

  Term join(Formula::Op op, std::span<const Term> terms);
  std::vector<NodeId> with_premises(Term question) const;
  void compare_symbols();
  bool is_vacuous();

  SolverCache& solver_cache_;
  Formula formula_;
  std::vector<NodeId> facts_;
  std::vector<NodeId> premises_;
  std::size_t symbols_compared_ = 0;
  std::shared_ptr<Z3Solver> z3_;
  /// Every variable at its least, which is the empty cluster. It usually shows that the facts can hold.
  Model least_;
  Store<NodeId, Int128> values_at_least_;
  const Model* model_ = nullptr;
  mutable Store<NodeId, Int128> values_;
};

}  // namespace kueuec::smt
