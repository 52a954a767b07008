#pragma once

// Choosing domains for pod sets. docs/internals/engine.md describes the choice.

#include <expected>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "runtime/engine/candidate_index.h"

namespace kueuec::engine {

struct PlacementRequest {
  std::size_t pod_set;
  const PodSetSpec* spec;
  std::int32_t count;
  FlavorId flavor;
};

struct Placement {
  struct Pods {
    std::size_t pod_set;
    FlavorId flavor;
    DomainId leaf;
    std::int32_t count;
  };

  std::vector<Pods> pods;
  std::vector<NodeCharge> charges;
};

class Placer {
 public:
  explicit Placer(Nodes& nodes) : nodes_(&nodes) {}

  /// Places the pod sets in turn, each beside those before it. It takes no room. The error is the position of
  /// a request that could not be met.
  std::expected<Placement, std::size_t> place(const Table& table, std::span<const PlacementRequest> requests,
                                              View view);
  /// Gives each pod set that was placed its domains, in order.
  void record(const Table& table, const Placement& placement, Admission& admission) const;

 private:
  bool place_group(const Table& table, const PlacementRequest& workers, const PlacementRequest* leader,
                   View view, Placement& placement);
  CandidateIndex& index_for(CandidateIndex::Question question, const Table& table);

  Nodes* nodes_;
  /// The most recently used first.
  std::list<CandidateIndex> indexes_;
  std::uint64_t epoch_ = 0;
};

}  // namespace kueuec::engine
