#pragma once

#include <string>

#include "verifier/rehearsal.h"

namespace kueuec::verifier {

struct Finding {
  /// False if no workload fits the queue's nominal quota, so that there is nothing to guarantee.
  bool has_subject = false;
  bool is_violated = false;
  /// Why it is not proved, if it is not.
  std::string obstacle;
};

/// Decides the guarantee of one live queue. A violation is left in the rehearsal; without one it only tries
/// to prove.
Finding inquire_into_guarantee(const World& world, QueueId queue, Rehearsal* rehearsal);

}  // namespace kueuec::verifier
