#pragma once

// Linear integer arithmetic. Only smt.cpp sees Z3.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compiler/base/amount.h"

namespace kueuec::smt {

class Solver;

/// An integer or a truth value. It lives as long as its solver.
class Term {
 public:
  Term() = default;

  friend Term operator+(Term a, Term b);
  friend Term operator-(Term a, Term b);
  friend Term operator*(Amount factor, Term term);
  friend Term operator<=(Term a, Term b);
  friend Term operator==(Term a, Term b);
  friend Term operator&&(Term a, Term b);
  friend Term operator||(Term a, Term b);
  friend Term operator!(Term term);
  friend Term if_then_else(Term condition, Term then, Term otherwise);
  /// `amount` as a term of the same solver.
  Term constant(Amount amount) const;

 private:
  friend struct Access;
  Term(Solver* solver, std::uint32_t index) : solver_(solver), index_(index) {}

  Solver* solver_ = nullptr;
  std::uint32_t index_ = 0;
};

inline Term operator>(Term a, Term b) { return !(a <= b); }
inline Term operator<=(Term a, Amount b) { return a <= a.constant(b); }
inline Term operator>(Term a, Amount b) { return a > a.constant(b); }
inline Term operator>=(Term a, Amount b) { return a.constant(b) <= a; }
inline Term equals(Term a, Amount b) { return a == a.constant(b); }
inline Term implies(Term a, Term b) { return !a || b; }
inline Term min(Term a, Term b) { return if_then_else(a <= b, a, b); }
inline Term or_zero_if_negative(Term a) { return if_then_else(a >= Amount(), a, a.constant({})); }

enum class Answer : std::uint8_t { Possible, Impossible, GaveUp };

/// Each question has a budget of solver steps rather than of time, so that no verdict depends on the machine.
class Solver {
 public:
  Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  Term constant(Amount amount);
  Term truth(bool value);
  Term new_boolean();
  Term new_integer(Amount least, Amount most);
  Term sum(std::span<const Term> terms);
  Term any(std::span<const Term> terms);
  Term all(std::span<const Term> terms);
  /// How many of the terms hold.
  Term count(std::span<const Term> terms);
  /// Holds only if `term` is a multiple of `unit`, and can always hold if it is.
  Term is_multiple(Term term, Amount unit);

  /// For every later question.
  void require(Term fact);
  /// Whether `question` can hold. If so, keeps a model in which it does, along with as many of `wishes` as
  /// can be granted in their order.
  Answer ask(Term question, std::span<const Term> wishes = {});

  /// In the last model.
  Amount value(Term term) const;
  bool holds(Term term) const;

 private:
  friend struct Access;
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace kueuec::smt
