#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "verifier/formula.h"

namespace kueuec::smt {

enum class Answer : std::uint8_t { Possible, Impossible, GaveUp };

/// Z3, which only oracle.cpp sees. Like queues ask like questions, so every reply is remembered.
///
/// A question has a budget of solver steps rather than of time, so that no verdict depends on the machine.
class Oracle {
 public:
  struct Reply {
    Answer answer = Answer::GaveUp;
    Model model;
  };

  Oracle();
  Oracle(const Oracle&) = delete;
  Oracle& operator=(const Oracle&) = delete;
  ~Oracle();

  /// Whether the facts can all hold. If so, the model also has as many of the wishes as can be granted in
  /// their order.
  const Reply& ask(const Formula& formula, std::span<const NodeId> facts, std::span<const NodeId> wishes);
  /// How many different questions it has been asked.
  std::size_t question_count() const { return replies_.size(); }

 private:
  struct Context;

  std::unique_ptr<Context> context_;
  std::map<Digest, Reply> replies_;
};

}  // namespace kueuec::smt
