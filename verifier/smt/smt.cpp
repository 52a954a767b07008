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

bool Solver::may_hold(Term question) {
  if (question.is_false()) return false;
  facts_.push_back(question.node);
  const Answer answer = solver_cache_.decide(formula_, facts_);
  facts_.pop_back();
  return answer != Answer::Impossible;
}

Answer Solver::ask(Term question, std::span<const Term> wishes) {
  if (!may_hold(question)) return Answer::Impossible;
  facts_.push_back(question.node);
  const SolverCache::Reply& reply = solver_cache_.solve(formula_, facts_, nodes_of(wishes));
  facts_.pop_back();
  if (reply.answer == Answer::Possible) model_ = &reply.model;
  return reply.answer;
}

}  // namespace kueuec::smt
