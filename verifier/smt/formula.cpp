#include "verifier/smt/formula.h"

#include <algorithm>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/xxhash.h>

namespace kueuec::smt {
namespace {

using Op = Formula::Op;

/// Of anything but a variable.
Int128 value_of(Op op, Int128 number, std::span<const NodeId> operands, auto value) {
  const auto holds = [&](NodeId operand) { return value(operand) != 0; };
  switch (op) {
    case Op::Sum:
      return std::ranges::fold_left(operands, Int128{0},
                                    [&](Int128 sum, NodeId operand) { return sum + value(operand); });
    case Op::Scale: return number * value(operands[0]);
    case Op::IfThenElse: return value(operands[holds(operands[0]) ? 1 : 2]);
    case Op::AtMost: return static_cast<Int128>(value(operands[0]) <= value(operands[1]));
    case Op::Equal: return static_cast<Int128>(value(operands[0]) == value(operands[1]));
    case Op::Not: return static_cast<Int128>(!holds(operands[0]));
    case Op::All: return static_cast<Int128>(std::ranges::all_of(operands, holds));
    case Op::Any: return static_cast<Int128>(std::ranges::any_of(operands, holds));
    default: return number;
  }
}

}  // namespace

Digest digest_of(std::span<const Digest> parts) {
  const llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits({reinterpret_cast<const std::uint8_t*>(parts.data()), parts.size_bytes()});
  return {hash.low64, hash.high64};
}

NodeId Formula::add_as_it_is(Op op, Int128 number, std::span<const NodeId> operands) {
  llvm::SmallVector<Digest, 5> parts = {
      {std::to_underlying(op), 0},
      {static_cast<std::uint64_t>(number), static_cast<std::uint64_t>(number >> 64)}};
  for (const NodeId operand : operands) parts.push_back(nodes_[operand].digest);
  const Digest digest = digest_of(parts);
  const auto [known, is_new] = by_digest_.try_emplace({digest[0], digest[1]});
  if (is_new) known->second = nodes_.add({op, number, {operands.begin(), operands.end()}, digest});
  return known->second;
}

NodeId Formula::add(Op op, Int128 number, std::span<const NodeId> operands) {
  if (op == Op::Number && number > 1 && number < symbolic_below_) {
    const auto [known, is_new] = symbols_.try_emplace(number);
    if (is_new) known->second = add_variable(Op::Integer);
    return known->second;
  }
  const auto is_constant = [&](NodeId node) { return nodes_[node].is_constant(); };
  if (op == Op::IfThenElse && is_constant(operands[0]))
    return operands[nodes_[operands[0]].number != 0 ? 1 : 2];
  if (op == Op::IfThenElse && operands[1] == operands[2]) return operands[1];
  if ((op == Op::AtMost || op == Op::Equal) && operands[0] == operands[1])
    return add_as_it_is(Op::Truth, 1, {});

  llvm::SmallVector<NodeId, 8> kept(operands.begin(), operands.end());
  if (op == Op::Sum || op == Op::All || op == Op::Any) {
    const Int128 neutral = op == Op::All ? 1 : 0;
    llvm::erase_if(kept, [&](NodeId node) { return is_constant(node) && nodes_[node].number == neutral; });
    if (kept.size() == 1) return kept.front();
    if (const auto* decisive = std::ranges::find_if(kept, is_constant);
        op != Op::Sum && decisive != kept.end())
      return *decisive;
  }
  if (!std::ranges::all_of(kept, is_constant)) return add_as_it_is(op, number, kept);
  return add_as_it_is(op == Op::Number || op == Op::Sum || op == Op::Scale ? Op::Number : Op::Truth,
                      value_of(op, number, kept, [&](NodeId node) { return nodes_[node].number; }), {});
}

void Formula::evaluate(const Model& model, Store<NodeId, Int128>& values) const {
  for (const Node& node : std::span(nodes_.begin(), nodes_.end()).subspan(values.size())) {
    if (node.op == Op::Integer || node.op == Op::Boolean) {
      const auto position = static_cast<std::size_t>(node.number);
      values.add(position < model.size() ? model[position] : 0);
    } else {
      values.add(
          value_of(node.op, node.number, node.operands, [&](NodeId operand) { return values[operand]; }));
    }
  }
}

}  // namespace kueuec::smt
