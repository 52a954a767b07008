#include "verifier/proofs/remedies.h"

#include "verifier/context/rules.h"
#include "verifier/proofs/evictability.h"

namespace kueuec::verifier {
namespace {

bool all_end_up_protected(const VerificationContext& context, QueueId queue) {
  return std::ranges::all_of(profiles_in(context, queue), [&](const Profile& victim) {
    return ends_up_protected(context.table(), queue, victim);
  });
}

/// Whether, in the end, only a workload that borrows is evicted, and only by one that does not.
bool end_up_yielding_only_to_owners(const VerificationContext& context, QueueId queue) {
  return std::ranges::all_of(profiles_in(context, queue), [&](const Profile& profile) {
    const Profile victim = as_restless(profile);
    return must_apply(context.table(), queue, Verb::Protect, Profile().with(Attribute::Borrowing, true),
                      victim) &&
           must_apply(context.table(), queue, Verb::Protect, {}, victim.with(Attribute::Borrowing, false));
  });
}

/// Whether, in the end, what is held for a workload of the queue keeps out all others. One that could evict
/// it may pass, and a holder that never starts is never evicted, so its evictions do not count.
bool hold_against_all(const VerificationContext& context, QuotaNodeId root, QueueId queue) {
  const auto is_protected = [&](const Profile& holder) {
    return must_apply(context.table(), queue, Verb::Protect, {}, holder.aged());
  };
  return std::ranges::all_of(profiles_in(context, queue), is_protected) ||
         (!may_be_preempted(context, queue, nullptr) &&
          std::ranges::none_of(context.live_queues(root),
                               [&](QueueId other) { return may_evict(context, other, queue); }));
}

}  // namespace

bool rules_end_preemption(const VerificationContext& context, QuotaNodeId root,
                          const UnsettledQueues& unsettled) {
  const std::set<QueueId>& preempting = unsettled.preempting;
  std::set<QueueId> victims = unsettled.exposed;
  // Pods that are placed by topology can evict from a queue that borrows nothing.
  const bool reaches_anyone = std::ranges::any_of(
      preempting, [&](QueueId queue) { return context.table().queues[queue].some_flavor_has_topology; });
  for (const QueueId queue : context.live_queues(root)) {
    if (reaches_anyone || context.traffic(queue).summary.evicts_own) victims.insert(queue);
  }
  return std::ranges::all_of(victims, [&](QueueId queue) { return all_end_up_protected(context, queue); }) ||
         (std::ranges::all_of(preempting,
                              [&](QueueId queue) { return keeps_room_it_makes(context, queue); }) &&
          std::ranges::all_of(victims,
                              [&](QueueId queue) { return end_up_yielding_only_to_owners(context, queue); }));
}

bool holders_get_through(const VerificationContext& context, QuotaNodeId root) {
  return std::ranges::all_of(context.live_queues(root), [&](QueueId queue) {
    // Either way, none of them is evicted for ever.
    return !context.places_on_given_nodes(queue) &&
           (!may_hold_quota(context, queue) || hold_against_all(context, root, queue));
  });
}

bool ends_up_holding(const VerificationContext& context, QueueId queue, const Sample* sample) {
  const Table& table = context.table();
  return !has_timed_rule(table, queue, Verb::Reject) &&
         must_apply(table, queue, Verb::Reserve,
                    Profile(context, queue, sample).aged().with(Attribute::Admissible, true));
}

}  // namespace kueuec::verifier
