#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>

#include "verifier/base/memo.h"
#include "verifier/smt/formula.h"

namespace kueuec::smt {

enum class Answer : std::uint8_t { Possible, Impossible, GaveUp };

/// Whether `facts` and `conditions` can all hold.
struct Question {
  const Formula& formula;
  std::span<const NodeId> facts;
  std::span<const NodeId> conditions;
};

/// Z3, with the facts that it has read of one formula. It must stay on one thread.
class Z3Solver;

/// Z3, which only solver_cache.cpp sees. Like queues ask like questions, so every reply is remembered.
/// Threads may share it.
///
/// A question has a budget of solver steps rather than of time, so that no verdict depends on the machine.
class SolverCache {
 public:
  struct Reply {
    Answer answer = Answer::GaveUp;
    Model model;
  };

  /// Is given each question that `decide` puts to Z3, in SMT-LIB with the answer as its `:status`, and a name
  /// that depends only on the question. Several threads may call it at once.
  using Listener = std::function<void(const std::string& name, const std::string& smt_lib)>;

  void set_listener(Listener listener) { listener_ = std::move(listener); }

  /// `z3` starts as null. It serves the later questions about the same formula, whose facts may only grow.
  Answer decide(const Question& question, std::shared_ptr<Z3Solver>& z3);
  /// With a model that also has as many of the wishes as can be granted in their order.
  const Reply& solve(const Question& question, std::span<const NodeId> wishes);

  /// The size of all the formulas that Z3 has been asked about.
  std::size_t nodes_read() const { return nodes_read_; }
  /// Once it has read that much, `decide` gives up at once. For a run on one thread.
  void stop_at(std::size_t nodes) { last_node_ = nodes; }

 private:
  Listener listener_;
  verifier::Memo<Digest, Answer> answers_;
  verifier::Memo<Digest, Reply> replies_;
  std::atomic<std::size_t> nodes_read_ = 0;
  std::size_t last_node_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace kueuec::smt
