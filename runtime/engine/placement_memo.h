#pragma once

// What the placer has worked out about a pod set that waits, which each of its turns would ask again.

#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "runtime/engine/candidate_index.h"

namespace kueuec::engine {

/// A topology request in the terms of one topology.
struct Goal {
  enum class Kind : std::uint8_t { Required, Preferred, Unconstrained };

  Kind kind = Kind::Unconstrained;
  std::uint32_t level = 0;
  std::vector<CandidateIndex::Layer> layers;
};

/// What one domain is given.
struct Portion {
  DomainId domain;
  std::int64_t pods = 0;
  bool has_leader = false;
};
using Portions = llvm::SmallVector<Portion, 2>;

struct PlacementMemo {
  FlavorId flavor;
  View view;
  /// The rest holds only while this is the placer's.
  std::uint64_t generation = 0;
  /// Nothing if the topology cannot meet the request.
  std::optional<Goal> goal;
  std::list<CandidateIndex>::iterator index;

  /// The number of pods that was last placed, with the index's version then and where they went.
  std::optional<std::int32_t> count;
  std::uint64_t version = 0;
  std::optional<Portions> leaves;
};
using PlacementMemos = std::vector<PlacementMemo>;

}  // namespace kueuec::engine
