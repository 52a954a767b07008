#pragma once

#include <string>
#include <vector>

#include "verifier/world.h"

namespace kueuec::verifier {

/// The live queues of a tree that have a rule which can apply to some workload there.
std::vector<QueueId> preemptors_in(const World& world, HolderId root);

/// Why it is not shown that the preemptions in a tree come to an end, or nothing if it is.
///
/// The proof is a ranking. If one queue alone preempts, and each of its preemptors is admitted before its
/// victims return, then what runs in that queue only ever moves up in the queue's own order.
std::string doubt_termination(const World& world, HolderId root);

}  // namespace kueuec::verifier
