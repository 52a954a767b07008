#pragma once

// The kinds of change that an owner would make. Each gives the dials that pull it as far as makes sense, for
// those of the holders in which it would change anything.

#include "verifier/fixes/dial.h"
#include "verifier/fixes/scene.h"

namespace kueuec::fixes {

using Lever = Dials (*)(const Scene&, const Holders&);

// Preemption.
Dials reclaim(const Scene& scene, const Holders& holders);
/// Only in queues whose waiting head reserves quota in every cycle, which it does not if it can reclaim.
Dials reclaim_if_strict(const Scene& scene, const Holders& holders);
Dials reclaim_only_from_lower(const Scene& scene, const Holders& holders);
Dials stop_reclaiming(const Scene& scene, const Holders& holders);
Dials stop_preempting_to_borrow(const Scene& scene, const Holders& holders);
Dials preempt_own_lower(const Scene& scene, const Holders& holders);
Dials stop_preempting_own(const Scene& scene, const Holders& holders);

// The order of admission.
Dials serve_strictly(const Scene& scene, const Holders& holders);
Dials serve_best_effort(const Scene& scene, const Holders& holders);
Dials scan_past_borrowing(const Scene& scene, const Holders& holders);
Dials scan_past_preempting(const Scene& scene, const Holders& holders);
Dials weigh_more(const Scene& scene, const Holders& holders);
/// Raises the priority class of each violated sample to the highest among its queue's samples.
Dials level_priorities(const Scene& scene, const Holders& holders);

// Who is let in.
Dials select_namespaces(const Scene& scene, const Holders& holders);
Dials resume(const Scene& scene, const Holders& holders);
/// The taints of the nodes that have the labels of a flavor, apart from those of Kubernetes itself.
Dials tolerate_nodes(const Scene& scene, const Holders& holders);

// Limits.
Dials lend_less(const Scene& scene, const Holders& holders);
Dials borrow_less(const Scene& scene, const Holders& holders);
/// Only in queues that can preempt.
Dials borrow_less_if_preempting(const Scene& scene, const Holders& holders);

// Less nominal quota, for one resource after another. A queue keeps at least one unit.
Dials shrink_largest(const Scene& scene, const Holders& holders);
Dials shrink_in_proportion(const Scene& scene, const Holders& holders);

// Room for the samples, on the flavors where that takes least. These also tolerate those flavors' taints.
Dials borrow_enough(const Scene& scene, const Holders& holders);
Dials own_enough(const Scene& scene, const Holders& holders);
/// Takes the quota from the neighbour that has most, so that the sum stays the same.
Dials take_enough(const Scene& scene, const Holders& holders);

}  // namespace kueuec::fixes
