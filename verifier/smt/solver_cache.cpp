#include "verifier/smt/solver_cache.h"

#include <optional>

#include <fmt/format.h>
#include <z3++.h>

namespace kueuec::smt {
namespace {

constexpr unsigned steps_per_question = 20'000'000;

Int128 to_number(const z3::expr& value) {
  if (value.is_bool()) return value.is_true() ? 1 : 0;
  const std::string digits = value.get_decimal_string(0);
  Int128 magnitude = 0;
  for (const char digit : digits) {
    if (digit != '-') magnitude = magnitude * 10 + (digit - '0');
  }
  return digits.starts_with('-') ? -magnitude : magnitude;
}

Digest digest_of(const Question& question, std::span<const NodeId> wishes) {
  std::vector<Digest> parts = {{question.facts.size() + question.conditions.size(), wishes.size()}};
  for (const std::span<const NodeId> nodes : {question.facts, question.conditions, wishes}) {
    for (const NodeId node : nodes) parts.push_back(question.formula[node].digest);
  }
  return smt::digest_of(parts);
}

}  // namespace

class Z3Solver {
 public:
  Z3Solver(z3::context& context, const Formula& formula)
      : context_(context), formula_(formula), solver_(context, z3::solver::simple()) {
    solver_.set("rlimit", steps_per_question);
    // The older simplex sets up these small questions in half the time.
    solver_.set("arith.solver", 2U);
    solver_.set("arith.propagate_eqs", false);
    solver_.set("arith.propagation_mode", 0U);
  }

  Answer decide(const Question& question) {
    solver_.pop(std::exchange(open_scopes_, 1));
    translated_.items().resize(formula_.size());
    for (const z3::expr& fact :
         translate(question.facts.subspan(std::exchange(facts_read_, question.facts.size()))))
      solver_.add(fact);
    solver_.push();
    solver_.add(z3::mk_and(translate(question.conditions)));
    return answer_of(solver_.check());
  }

  /// What was last decided.
  std::string to_smt_lib(Answer answer) {
    constexpr std::array statuses = {"sat", "unsat", "unknown"};
    return "(set-logic QF_LIA)\n" + solver_.to_smt2(statuses[std::to_underlying(answer)]);
  }

  SolverCache::Reply solve(const Question& question, std::span<const NodeId> wishes) {
    const Answer answer = decide(question);
    if (answer != Answer::Possible) return {answer};
    model_ = solver_.get_model();
    grant(wishes);
    Model model(formula_.variable_count());
    for (const auto& [position, variable] : variables_)
      model[position] = to_number(model_->eval(variable, true));
    return {answer, std::move(model)};
  }

 private:
  static Answer answer_of(z3::check_result result) {
    if (result == z3::unknown) return Answer::GaveUp;
    return result == z3::sat ? Answer::Possible : Answer::Impossible;
  }

  /// Grants all the wishes at once if it can, and otherwise each half in turn.
  void grant(std::span<const NodeId> wishes) {
    if (wishes.empty()) return;
    const z3::expr all = z3::mk_and(translate(wishes));
    solver_.push();
    solver_.add(all);
    if (model_->eval(all, true).is_true()) return;
    if (solver_.check() == z3::sat) {
      model_ = solver_.get_model();
      return;
    }
    solver_.pop();
    if (wishes.size() == 1) return;
    grant(wishes.first(wishes.size() / 2));
    grant(wishes.subspan(wishes.size() / 2));
  }

  z3::expr_vector translate(std::span<const NodeId> nodes) {
    z3::expr_vector expressions(context_);
    for (const NodeId node : nodes) {
      if (!translated_[node]) translated_[node] = translate(formula_[node]);
      expressions.push_back(*translated_[node]);
    }
    return expressions;
  }

  z3::expr variable(const Formula::Node& node, const z3::sort& sort) {
    return variables_
        .emplace_back(static_cast<std::size_t>(node.number),
                      context_.constant(context_.int_symbol(static_cast<int>(node.number)), sort))
        .second;
  }

  z3::expr translate(const Formula::Node& node) {
    using enum Formula::Op;
    const z3::expr_vector operands = translate(node.operands);
    switch (node.op) {
      case Number: return context_.int_val(to_string(node.number).c_str());
      case Truth: return context_.bool_val(node.number != 0);
      case Integer: return variable(node, context_.int_sort());
      case Boolean: return variable(node, context_.bool_sort());
      case Sum: return z3::sum(operands);
      case Scale: return context_.int_val(to_string(node.number).c_str()) * operands[0];
      case IfThenElse: return z3::ite(operands[0], operands[1], operands[2]);
      case AtMost: return operands[0] <= operands[1];
      case Equal: return operands[0] == operands[1];
      case Not: return !operands[0];
      case All: return z3::mk_and(operands);
      case Any: return z3::mk_or(operands);
    }
    std::unreachable();
  }

  z3::context& context_;
  const Formula& formula_;
  z3::solver solver_;
  std::size_t facts_read_ = 0;
  unsigned open_scopes_ = 0;
  Store<NodeId, std::optional<z3::expr>> translated_;
  std::vector<std::pair<std::size_t, z3::expr>> variables_;
  std::optional<z3::model> model_;
};

Answer SolverCache::decide(const Question& question, std::shared_ptr<Z3Solver>& z3) {
  if (nodes_read_ > last_node_) return Answer::GaveUp;
  const Digest digest = digest_of(question, {});
  return answers_.get(digest, [&] {
    thread_local z3::context context;
    nodes_read_ += question.formula.size();
    if (!z3) z3 = std::make_shared<Z3Solver>(context, question.formula);
    const Answer answer = z3->decide(question);
    if (listener_) listener_(fmt::format("{:016x}{:016x}", digest[0], digest[1]), z3->to_smt_lib(answer));
    return answer;
  });
}

const SolverCache::Reply& SolverCache::solve(const Question& question, std::span<const NodeId> wishes) {
  return replies_.get(digest_of(question, wishes), [&] {
    // Which model Z3 picks depends on what a context has seen, and so would on how the threads shared the
    // work.
    z3::context context;
    nodes_read_ += question.formula.size();
    return Z3Solver(context, question.formula).solve(question, wishes);
  });
}

}  // namespace kueuec::smt
