#pragma once

#include <deque>
#include <functional>

#include "verifier/proofs/trees.h"

namespace kueuec::verifier {

/// The threads of a run, each with a cluster of its own to rehearse on.
class WorkerPool {
 public:
  using Task = std::function<void(std::size_t index, Simulator&, std::vector<Result>&)>;

  explicit WorkerPool(const VerificationContext& context);

  const VerificationContext& context() const { return context_; }
  Trees& trees() { return trees_; }
  /// For work that is not shared out.
  Simulator& simulator() { return simulators_.front(); }

  /// Does a task for each index below `count`, and reports their results in that order.
  void share(Check check, std::size_t count, const Task& task, Report& report);

 private:
  const VerificationContext& context_;
  std::deque<Simulator> simulators_;
  Trees trees_;
};

}  // namespace kueuec::verifier
