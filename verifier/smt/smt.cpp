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

Term Solver::new_integer(Term least, Term most) {
  if (least.node == most.node) return least;
  formula_.evaluate(least_, values_at_least_);
  const Term term{&formula_, formula_.add_variable(Formula::Op::Integer)};
  least_.resize(formula_.variable_count());
  least_.back() = values_at_least_[least.node];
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

Amount Solver::value(Term term) const {
  formula_.evaluate(*model_, values_);
  return Amount(values_[term.node]);
}

std::vector<NodeId> Solver::with_premises(Term question) const {
  std::vector<NodeId> all = premises_;
  all.push_back(question.node);
  return all;
}

bool Solver::is_vacuous() {
  formula_.evaluate(least_, values_at_least_);
  const auto holds_at_least = [&](NodeId fact) { return values_at_least_[fact] != 0; };
  return !std::ranges::all_of(facts_, holds_at_least) &&
         solver_cache_.decide({formula_, facts_, {}}, z3_) != Answer::Possible;
}

/// Each with the next, and the sum of any two with the first that is no smaller.
void Solver::compare_symbols() {
  const std::map<Int128, NodeId>& symbols = formula_.symbols();
  if (std::exchange(symbols_compared_, symbols.size()) == symbols.size()) return;
  Term below = constant(Amount(1));
  for (const auto& [number, node] : symbols) {
    const Term symbol{&formula_, node};
    require(symbol > below);
    below = symbol;
    for (const auto& [other, other_node] : symbols) {
      const auto above = symbols.lower_bound(number + other);
      if (other >= number || above == symbols.end()) break;
      const Term sum = symbol + Term{&formula_, other_node};
      const Term bound{&formula_, above->second};
      require(above->first == number + other ? sum == bound : sum <= bound);
    }
  }
  require(below <= Amount::largest_request());
}

Answer Solver::decide(Term question) {
  // So many seldom compare alike in two formulas, and they slow Z3 down.
  constexpr std::size_t max_symbols = 32;
  if (formula_.symbols().size() > max_symbols) return Answer::GaveUp;
  compare_symbols();
  return solver_cache_.decide({formula_, facts_, with_premises(question)}, z3_);
}

bool Solver::may_hold(Term question) {
  if (question.is_false()) return false;
  return decide(question) != Answer::Impossible || is_vacuous();
}

Answer Solver::ask(Term question, std::span<const Term> wishes) {
  if (!may_hold(question)) return Answer::Impossible;
  const SolverCache::Reply& reply =
      solver_cache_.solve({formula_, facts_, with_premises(question)}, nodes_of(wishes));
  if (reply.answer != Answer::Possible) return Answer::GaveUp;
  model_ = &reply.model;
  values_ = {};
  return Answer::Possible;
}

}  // namespace kueuec::smt
