#pragma once

#include <deque>
#include <functional>

#include "verifier/proofs/trees.h"

namespace kueuec::verifier {

/// The threads of a run, each with a cluster of its own to rehearse on.
class Crew {
 public:
  using Task = std::function<void(std::size_t index, Rehearsal&, std::vector<Result>&)>;

  explicit Crew(const World& world);

  const World& world() const { return world_; }
  Trees& trees() { return trees_; }
  /// For work that is not shared out.
  Rehearsal& rehearsal() { return rehearsals_.front(); }

  /// Does a task for each index below `count`, and reports their results in that order.
  void share(Check check, std::size_t count, const Task& task, Report& report);

 private:
  const World& world_;
  std::deque<Rehearsal> rehearsals_;
  Trees trees_;
};

}  // namespace kueuec::verifier
