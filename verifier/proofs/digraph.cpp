#include "verifier/proofs/digraph.h"

#include <llvm/ADT/SCCIterator.h>

namespace kueuec::verifier {
namespace {

struct Node {
  std::vector<const Node*> successors;
};

/// What LLVM's graph algorithms ask of a graph.
struct Traits {
  using NodeRef = const Node*;
  using ChildIteratorType = std::vector<const Node*>::const_iterator;

  static NodeRef getEntryNode(NodeRef entry) { return entry; }  // NOLINT(readability-identifier-naming)
  static ChildIteratorType child_begin(NodeRef node) { return node->successors.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->successors.end(); }
};

}  // namespace

Store<VertexId, std::size_t> strong_components(const Store<VertexId, std::vector<VertexId>>& successors) {
  Store<VertexId, Node> nodes(successors.size());
  Node entry;
  for (const VertexId id : successors.ids()) {
    entry.successors.push_back(&nodes[id]);
    for (const VertexId next : successors[id]) nodes[id].successors.push_back(&nodes[next]);
  }
  Store<VertexId, std::size_t> components(successors.size());
  std::size_t count = 0;
  for (auto found = llvm::scc_iterator<const Node*, Traits>::begin(&entry); !found.isAtEnd();
       ++found, ++count) {
    for (const Node* node : *found) {
      if (node != &entry) components.items()[node - nodes.items().data()] = count;
    }
  }
  return components;
}

}  // namespace kueuec::verifier
