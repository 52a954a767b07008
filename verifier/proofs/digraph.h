#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "compiler/base/ids.h"

namespace kueuec::verifier {

enum class VertexId : std::uint32_t {};

/// For each vertex, a number that it shares with just those that it can reach and be reached from.
Store<VertexId, std::size_t> strong_components(const Store<VertexId, std::vector<VertexId>>& successors);

/// A graph that is found by following edges from its first vertices.
template <class Vertex, class Label>
class Digraph {
 public:
  struct Edge {
    VertexId from;
    VertexId to;
    Label label;
  };

  VertexId add(const Vertex& vertex) {
    const auto [known, is_new] = ids_.try_emplace(vertex);
    if (is_new) known->second = vertices_.add(&known->first);
    return known->second;
  }

  /// Calls `follow(vertex, link)` for every vertex, where `link(vertex, label)` adds an edge from it. Returns
  /// false if there are too many.
  bool explore(auto follow) {
    constexpr std::size_t max_edges = 400'000;
    for (std::uint32_t next = 0; next < vertices_.size() && edges_.size() <= max_edges; ++next) {
      const auto from = static_cast<VertexId>(next);
      follow((*this)[from],
             [&](const Vertex& to, Label label) { edges_.push_back({from, add(to), std::move(label)}); });
    }
    return edges_.size() <= max_edges;
  }

  const Vertex& operator[](VertexId id) const { return *vertices_[id]; }

  /// Of the edges that `counts`, the largest sets that one walk can go round for ever.
  std::vector<std::vector<const Edge*>> circuits(auto counts) const {
    Store<VertexId, std::vector<VertexId>> successors(vertices_.size());
    for (const Edge& edge : edges_) {
      if (counts(edge)) successors[edge.from].push_back(edge.to);
    }
    const Store<VertexId, std::size_t> component = strong_components(successors);
    std::vector<std::vector<const Edge*>> found(vertices_.size());
    for (const Edge& edge : edges_) {
      if (component[edge.from] == component[edge.to] && counts(edge))
        found[component[edge.from]].push_back(&edge);
    }
    std::erase_if(found, std::ranges::empty);
    return found;
  }

 private:
  std::map<Vertex, VertexId> ids_;
  Store<VertexId, const Vertex*> vertices_;
  std::vector<Edge> edges_;
};

}  // namespace kueuec::verifier
