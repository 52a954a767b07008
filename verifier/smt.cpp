#include "verifier/smt.h"

#include <optional>

#include <z3++.h>

namespace kueuec::smt {
namespace {

constexpr unsigned steps_per_question = 20'000'000;

}  // namespace

struct Solver::Impl {
  Impl() : solver(context, z3::solver::simple()) { solver.set("rlimit", steps_per_question); }

  Answer check() {
    switch (solver.check()) {
      case z3::sat: model = solver.get_model(); return Answer::Possible;
      case z3::unsat: return Answer::Impossible;
      default: return Answer::GaveUp;
    }
  }

  z3::expr_vector gather(std::span<const Term> list);

  /// Grants all the wishes at once if it can, and otherwise each half in turn. Each grant opens a scope.
  void grant(std::span<const Term> wishes, unsigned& scopes) {
    if (wishes.empty()) return;
    const z3::expr all = z3::mk_and(gather(wishes));
    solver.push();
    solver.add(all);
    if (model->eval(all, true).is_true() || check() == Answer::Possible) {
      ++scopes;
      return;
    }
    solver.pop();
    if (wishes.size() == 1) return;
    grant(wishes.first(wishes.size() / 2), scopes);
    grant(wishes.subspan(wishes.size() / 2), scopes);
  }

  z3::context context;
  z3::solver solver;
  std::vector<z3::expr> terms;
  std::optional<z3::model> model;
};

struct Access {
  static const z3::expr& expr(Term term) { return term.solver_->impl_->terms[term.index_]; }
  static Term wrap(Solver* solver, z3::expr expression) {
    solver->impl_->terms.push_back(std::move(expression));
    return {solver, static_cast<std::uint32_t>(solver->impl_->terms.size() - 1)};
  }
};

z3::expr_vector Solver::Impl::gather(std::span<const Term> list) {
  z3::expr_vector expressions(context);
  for (const Term term : list) expressions.push_back(Access::expr(term));
  return expressions;
}

Term Term::constant(Amount amount) const { return solver_->constant(amount); }
Term operator+(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) + Access::expr(b)); }
Term operator-(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) - Access::expr(b)); }
Term operator<=(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) <= Access::expr(b)); }
Term operator==(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) == Access::expr(b)); }
Term operator&&(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) && Access::expr(b)); }
Term operator||(Term a, Term b) { return Access::wrap(a.solver_, Access::expr(a) || Access::expr(b)); }
Term operator!(Term term) { return Access::wrap(term.solver_, !Access::expr(term)); }

Term operator*(Amount factor, Term term) {
  const Term number = term.constant(factor);
  return Access::wrap(term.solver_, Access::expr(number) * Access::expr(term));
}

Term if_then_else(Term condition, Term then, Term otherwise) {
  return Access::wrap(condition.solver_,
                      z3::ite(Access::expr(condition), Access::expr(then), Access::expr(otherwise)));
}

Solver::Solver() : impl_(std::make_unique<Impl>()) {}
Solver::~Solver() = default;

Term Solver::constant(Amount amount) {
  return Access::wrap(this, impl_->context.int_val(to_string(amount.units()).c_str()));
}

Term Solver::truth(bool value) { return Access::wrap(this, impl_->context.bool_val(value)); }

Term Solver::new_boolean() {
  z3::context& context = impl_->context;
  return Access::wrap(
      this, context.constant(context.int_symbol(static_cast<int>(impl_->terms.size())), context.bool_sort()));
}

Term Solver::new_integer(Amount least, Amount most) {
  z3::context& context = impl_->context;
  const Term term = Access::wrap(
      this, context.constant(context.int_symbol(static_cast<int>(impl_->terms.size())), context.int_sort()));
  require(term >= least && term <= most);
  return term;
}

Term Solver::sum(std::span<const Term> terms) {
  return terms.empty() ? constant({}) : Access::wrap(this, z3::sum(impl_->gather(terms)));
}

Term Solver::any(std::span<const Term> terms) { return Access::wrap(this, z3::mk_or(impl_->gather(terms))); }

Term Solver::all(std::span<const Term> terms) { return Access::wrap(this, z3::mk_and(impl_->gather(terms))); }

Term Solver::count(std::span<const Term> terms) {
  std::vector<Term> ones;
  ones.reserve(terms.size());
  for (const Term term : terms) ones.push_back(if_then_else(term, constant(Amount(1)), constant({})));
  return sum(ones);
}

Term Solver::is_multiple(Term term, Amount unit) {
  return unit == Amount(1) ? truth(true) : term == unit * new_integer({}, Amount::unlimited());
}

void Solver::require(Term fact) { impl_->solver.add(Access::expr(fact)); }

Answer Solver::ask(Term question, std::span<const Term> wishes) {
  unsigned scopes = 1;
  impl_->solver.push();
  require(question);
  const Answer answer = impl_->check();
  if (answer == Answer::Possible) impl_->grant(wishes, scopes);
  impl_->solver.pop(scopes);
  return answer;
}

Amount Solver::value(Term term) const {
  const std::string digits = impl_->model->eval(Access::expr(term), true).get_decimal_string(0);
  Int128 magnitude = 0;
  for (const char digit : digits) {
    if (digit != '-') magnitude = magnitude * 10 + (digit - '0');
  }
  return Amount(digits.starts_with('-') ? -magnitude : magnitude);
}

bool Solver::holds(Term term) const { return impl_->model->eval(Access::expr(term), true).is_true(); }

}  // namespace kueuec::smt
