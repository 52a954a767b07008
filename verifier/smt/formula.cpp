#include "verifier/smt/formula.h"

#include <algorithm>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/xxhash.h>

namespace kueuec::smt {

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
  return nodes_.add({op, number, {operands.begin(), operands.end()}, digest_of(parts)});
}

NodeId Formula::add(Op op, Int128 number, std::span<const NodeId> operands) {
  const auto is_constant = [&](NodeId node) { return nodes_[node].is_constant(); };
  if (op == Op::IfThenElse && is_constant(operands[0]))
    return operands[nodes_[operands[0]].number != 0 ? 1 : 2];

  llvm::SmallVector<NodeId, 8> kept(operands.begin(), operands.end());
  if (op == Op::Sum || op == Op::All || op == Op::Any) {
    const Int128 neutral = op == Op::All ? 1 : 0;
    llvm::erase_if(kept, [&](NodeId node) { return is_constant(node) && nodes_[node].number == neutral; });
    if (kept.size() == 1) return kept.front();
    if (const auto* decisive = std::ranges::find_if(kept, is_constant);
        op != Op::Sum && decisive != kept.end())
      return *decisive;
  }
  const NodeId node = add_as_it_is(op, number, kept);
  if (nodes_[node].is_constant() || !std::ranges::all_of(kept, is_constant)) return node;
  return add_as_it_is(op == Op::Sum || op == Op::Scale ? Op::Number : Op::Truth, evaluate(node, {}), {});
}

Int128 Formula::evaluate(NodeId id, const Model& model) const {
  const Node& node = nodes_[id];
  const auto operand = [&](std::size_t index) { return evaluate(node.operands[index], model); };
  const auto holds = [&](NodeId other) { return evaluate(other, model) != 0; };
  switch (node.op) {
    case Op::Number:
    case Op::Truth: return node.number;
    case Op::Integer:
    case Op::Boolean:
      return std::cmp_less(static_cast<std::int64_t>(node.number), model.size())
                 ? model[static_cast<std::size_t>(node.number)]
                 : 0;
    case Op::Sum:
      return std::ranges::fold_left(node.operands, Int128{0},
                                    [&](Int128 sum, NodeId other) { return sum + evaluate(other, model); });
    case Op::Scale: return node.number * operand(0);
    case Op::IfThenElse: return operand(operand(0) != 0 ? 1 : 2);
    case Op::AtMost: return static_cast<Int128>(operand(0) <= operand(1));
    case Op::Equal: return static_cast<Int128>(operand(0) == operand(1));
    case Op::Not: return static_cast<Int128>(operand(0) == 0);
    case Op::All: return static_cast<Int128>(std::ranges::all_of(node.operands, holds));
    case Op::Any: return static_cast<Int128>(std::ranges::any_of(node.operands, holds));
  }
  std::unreachable();
}

}  // namespace kueuec::smt
