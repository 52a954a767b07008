#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "runtime/engine/nodes.h"

namespace kueuec::engine {

/// How many pods of one kind each domain of a flavor has room for.
///
/// It follows the journal of the nodes, so that after the first placement the next costs only what has
/// changed.
class CandidateIndex {
 public:
  /// A slice constraint, with its level as a position in the topology.
  struct Layer {
    std::uint32_t level = 0;
    std::int64_t size = 1;

    bool operator==(const Layer&) const = default;
  };

  struct Question {
    FlavorId flavor = no_id<FlavorId>;
    View view = View::Actual;
    PodRoom worker;
    std::optional<PodRoom> leader;
    /// From the coarsest. Without slices there is one, of single pods at the last level.
    std::vector<Layer> layers;
    NodeConstraints constraints;

    bool operator==(const Question&) const = default;
    /// The number of pods that go together into a domain of this level.
    std::int64_t unit_at(std::uint32_t level) const;
  };

  struct Room {
    std::int64_t pods = 0;
    /// Zero below the level of the slices.
    std::int64_t slices = 0;

    bool operator==(const Room&) const = default;
  };

  struct Count {
    Room plain;
    /// What is left for workers once the leader is placed where it costs least. Without a leader, the same as
    /// `plain`.
    Room beside_leader;
    /// Always true without a leader.
    bool fits_leader = false;

    bool operator==(const Count&) const = default;
  };

  /// The domains of a level that can take the leader, from the least room to the most.
  using Index = std::set<std::tuple<std::int64_t, std::int64_t, DomainId>>;

  CandidateIndex(Question question, const Table& table, Nodes& nodes);

  const Question& question() const { return question_; }
  const Layout& layout() const { return *layout_; }
  void catch_up(const Nodes& nodes);

  /// Changes whenever a count does.
  std::uint64_t version() const { return version_; }
  const Count& operator[](DomainId domain) const { return counts_[domain]; }
  const Index& index(std::uint32_t level);

 private:
  Count count_leaf(const Layout::Domain& leaf, const Nodes& nodes) const;
  Count count_children(const Layout::Domain& domain) const;
  /// Returns whether its count has changed.
  bool recount(DomainId domain, const Nodes& nodes);

  Question question_;
  const Layout* layout_;
  Store<DomainId, Count> counts_;
  /// Hosts that taints or selectors keep the pods from.
  Store<DomainId, char> is_barred_;
  /// Only within `catch_up`.
  Store<DomainId, char> is_stale_;
  /// By level, made when first asked for.
  std::vector<std::optional<Index>> indexes_;
  std::size_t journal_position_ = 0;
  std::uint64_t version_ = 0;
};

}  // namespace kueuec::engine
