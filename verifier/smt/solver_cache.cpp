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

class Question {
 public:
  Question(z3::context& context, const Formula& formula)
      : context_(context),
        formula_(formula),
        solver_(context, z3::solver::simple()),
        translated_(formula.size()) {
    solver_.set("rlimit", steps_per_question);
    // The older simplex sets up these small questions in half the time.
    solver_.set("arith.solver", 2U);
    solver_.set("arith.propagate_eqs", false);
  }

  Answer decide(std::span<const NodeId> facts) {
    solver_.add(z3::mk_and(translate(facts)));
    return check();
  }

  /// What was last decided.
  std::string to_smt_lib(Answer answer) {
    constexpr std::array statuses = {"sat", "unsat", "unknown"};
    return "(set-logic QF_LIA)\n" + solver_.to_smt2(statuses[std::to_underlying(answer)]);
  }

  SolverCache::Reply solve(std::span<const NodeId> facts, std::span<const NodeId> wishes) {
    const Answer answer = decide(facts);
    if (answer != Answer::Possible) return {answer};
    grant(wishes);
    Model model(formula_.variable_count());
    for (const auto& [position, variable] : variables_)
      model[position] = to_number(model_->eval(variable, true));
    return {answer, std::move(model)};
  }

 private:
  Answer check() {
    switch (solver_.check()) {
      case z3::sat: model_ = solver_.get_model(); return Answer::Possible;
      case z3::unsat: return Answer::Impossible;
      default: return Answer::GaveUp;
    }
  }

  /// Grants all the wishes at once if it can, and otherwise each half in turn.
  void grant(std::span<const NodeId> wishes) {
    if (wishes.empty()) return;
    const z3::expr all = z3::mk_and(translate(wishes));
    solver_.push();
    solver_.add(all);
    if (model_->eval(all, true).is_true() || check() == Answer::Possible) return;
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
  Store<NodeId, std::optional<z3::expr>> translated_;
  std::vector<std::pair<std::size_t, z3::expr>> variables_;
  std::optional<z3::model> model_;
};

Digest digest_of(const Formula& formula, std::span<const NodeId> facts, std::span<const NodeId> wishes) {
  std::vector<Digest> parts = {{facts.size(), wishes.size()}};
  for (const NodeId node : facts) parts.push_back(formula[node].digest);
  for (const NodeId node : wishes) parts.push_back(formula[node].digest);
  return smt::digest_of(parts);
}

}  // namespace

Answer SolverCache::decide(const Formula& formula, std::span<const NodeId> facts) {
  if (nodes_read_ > last_node_) return Answer::GaveUp;
  const Digest digest = digest_of(formula, facts, {});
  return answers_.get(digest, [&] {
    thread_local z3::context context;
    nodes_read_ += formula.size();
    Question question(context, formula);
    const Answer answer = question.decide(facts);
    if (listener_)
      listener_(fmt::format("{:016x}{:016x}", digest[0], digest[1]), question.to_smt_lib(answer));
    return answer;
  });
}

const SolverCache::Reply& SolverCache::solve(const Formula& formula, std::span<const NodeId> facts,
                                             std::span<const NodeId> wishes) {
  return replies_.get(digest_of(formula, facts, wishes), [&] {
    // Which model Z3 picks depends on what a context has seen, and so would on how the threads shared the
    // work.
    z3::context context;
    nodes_read_ += formula.size();
    return Question(context, formula).solve(facts, wishes);
  });
}

}  // namespace kueuec::smt
