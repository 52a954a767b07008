#pragma once

// Formulas of linear integer arithmetic, as plain data.

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include "compiler/base/amount.h"
#include "compiler/base/ids.h"

namespace kueuec::smt {

enum class NodeId : std::uint32_t {};

/// Equal for two terms that were built alike, in this formula or in another.
using Digest = std::array<std::uint64_t, 2>;
Digest digest_of(std::span<const Digest> parts);

/// The value of each variable, in the order of their making. A truth value is 0 or 1.
using Model = std::vector<Int128>;

class Formula {
 public:
  enum class Op : std::uint8_t {
    Number,
    Truth,
    Integer,
    Boolean,
    Sum,
    Scale,
    IfThenElse,
    AtMost,
    Equal,
    Not,
    All,
    Any
  };

  struct Node {
    Op op;
    /// A constant's value, a variable's position, or the factor to scale by.
    Int128 number;
    llvm::SmallVector<NodeId, 3> operands;
    Digest digest;

    bool is_constant() const { return op == Op::Number || op == Op::Truth; }
  };

  /// From now on, each number from 2 up to `limit` is a variable, so that formulas which differ only in those
  /// are one.
  void make_numbers_symbolic(Int128 limit) { symbolic_below_ = limit; }
  /// Those variables, by the numbers that they stand for.
  const std::map<Int128, NodeId>& symbols() const { return symbols_; }

  NodeId add_variable(Op sort) { return add_as_it_is(sort, static_cast<Int128>(variable_count_++), {}); }
  /// Whatever follows from constants alone is worked out at once, and terms that are built alike are one
  /// node.
  NodeId add(Op op, Int128 number, std::span<const NodeId> operands = {});

  const Node& operator[](NodeId node) const { return nodes_[node]; }
  std::size_t size() const { return nodes_.size(); }
  std::size_t variable_count() const { return variable_count_; }
  /// Extends `values`, which has those of the first nodes in this model, to all of them.
  void evaluate(const Model& model, Store<NodeId, Int128>& values) const;

 private:
  NodeId add_as_it_is(Op op, Int128 number, std::span<const NodeId> operands);

  Store<NodeId, Node> nodes_;
  llvm::DenseMap<std::pair<std::uint64_t, std::uint64_t>, NodeId> by_digest_;
  std::size_t variable_count_ = 0;
  Int128 symbolic_below_ = 0;
  std::map<Int128, NodeId> symbols_;
};

}  // namespace kueuec::smt
