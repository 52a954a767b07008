#pragma once

#include <string>

#include "verifier/trees.h"

namespace kueuec::verifier {

struct Finding {
  /// False if no workload fits the nominal quota, so that there is nothing to guarantee.
  bool has_subject = false;
  bool is_violated = false;
  /// Why it is not proved, if it is not.
  std::string obstacle;
};

/// Decides whether the workloads of a live queue get the nominal quota of `owner`: the queue, or a cohort
/// above it. A violation is left in the rehearsal.
Finding inquire_into_guarantee(Trees& trees, Rehearsal& rehearsal, QueueId queue, HolderId owner);

/// The cells of a queue, those that a story is best told about first.
std::vector<Cell> cells_worth_telling(const Table& table, QueueId queue);

}  // namespace kueuec::verifier
