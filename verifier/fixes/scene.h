#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "verifier/fixes/change.h"
#include "verifier/world/world.h"

namespace kueuec::fixes {

using Subjects = std::span<const verifier::Result* const>;
using Holders = std::set<HolderId>;

/// A set of holders, by its part in some violations.
enum class Whom : std::uint8_t {
  /// The queue or cohort that is violated, or the queue of the workload that is.
  Subject,
  /// The live queues at or below that.
  Members,
  /// The queues that the story submits to.
  Story,
  /// Those of them that are not members.
  Rivals,
  /// The live queues of the tree that are not members.
  Neighbours,
  /// Every live queue of the tree.
  Everyone,
  Cohorts,
};

/// The `usage` or `never-preempted` that a violation of `assert` is about.
const Claim& assertion_of(const verifier::Result& result, const Policy& policy);

/// Where some violations with one cause take place: what the search for their fix is aimed by.
class Scene {
 public:
  Scene(const verifier::World& world, Subjects subjects);

  const verifier::World& world() const { return *world_; }
  const Table& table() const { return world_->table(); }
  const Holders& operator[](Whom whom) const { return holders_[std::to_underlying(whom)]; }
  /// The workloads that are violated in this queue, or else all of its samples.
  std::vector<const verifier::Sample*> samples_of(QueueId queue) const;
  /// Whether a change to this cell can matter.
  bool concerns(Cell cell) const;
  Target target(HolderId holder) const;

  /// The policy without the other trees, which cannot change what happens in these.
  Policy trees() const;

 private:
  Holders& holders(Whom whom) { return holders_[std::to_underlying(whom)]; }
  Holders add_subject(const verifier::Result& result);

  const verifier::World* world_;
  std::array<Holders, std::to_underlying(Whom::Cohorts) + 1> holders_;
  Holders roots_;
  std::set<const verifier::Sample*> samples_;
  /// Empty for all.
  std::set<FlavorId> flavors_;
  std::set<ResourceId> resources_;
};

}  // namespace kueuec::fixes
