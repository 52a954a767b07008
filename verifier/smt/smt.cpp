#include "verifier/smt/smt.h"

namespace kueuec::smt {
namespace {

std::vector<NodeId> nodes_of(std::span<const Term> terms) {
  std::vector<NodeId> nodes;
  nodes.reserve(terms.size());
  for (const Term term : terms) nodes.push_back(term.node);
  return nodes;
}

}  // namespace

Term Solver::new_integer(Amount least, Amount most) {
  if (least == most) return constant(least);
  const Term term{&formula_, formula_.add_variable(Formula::Op::Integer)};
  least_.resize(formula_.variable_count());
  least_.back() = least.units();
  require(term >= least && term <= most);
  return term;
}

Term Solver::join(Formula::Op op, std::span<const Term> terms) {
  return {&formula_, formula_.add(op, 0, nodes_of(terms))};
}

Term Solver::count(std::span<const Term> terms) {
  std::vector<Term> ones;
  ones.reserve(terms.size());
  for (const Term term : terms) ones.push_back(if_then_else(term, constant(Amount(1)), constant({})));
  return sum(ones);
}

Term Solver::is_multiple(Term term, Amount unit) {
  if (unit == Amount(1)) return truth(true);
  return term == unit * Term{&formula_, formula_.add_variable(Formula::Op::Integer)};
}

void Solver::require(Term fact) {
  facts_.push_back(fact.node);
  do_facts_hold_at_least_ = do_facts_hold_at_least_ && formula_.evaluate(fact.node, least_) != 0;
}

std::vector<NodeId> Solver::with_all_known(Term question) const {
  std::vector<NodeId> all = facts_;
  all.append_range(premises_);
  all.push_back(question.node);
  return all;
}

bool Solver::is_vacuous() {
  return !do_facts_hold_at_least_ && solver_cache_.decide(formula_, facts_) != Answer::Possible;
}

bool Solver::may_hold(Term question) {
  if (question.is_false()) return false;
  return solver_cache_.decide(formula_, with_all_known(question)) != Answer::Impossible || is_vacuous();
}

Answer Solver::ask(Term question, std::span<const Term> wishes) {
  if (!may_hold(question)) return Answer::Impossible;
  const SolverCache::Reply& reply = solver_cache_.solve(formula_, with_all_known(question), nodes_of(wishes));
  if (reply.answer != Answer::Possible) return Answer::GaveUp;
  model_ = &reply.model;
  return Answer::Possible;
}

}  // namespace kueuec::smt
