#include "verifier/proofs/remedies.h"

#include "verifier/proofs/evictability.h"
#include "verifier/world/rules.h"

namespace kueuec::verifier {
namespace {

bool all_end_up_protected(const World& world, QueueId queue) {
  return std::ranges::all_of(profiles_in(world, queue), [&](const Profile& victim) {
    return ends_up_protected(world.table(), queue, victim);
  });
}

/// Whether, in the end, only a workload that borrows is evicted, and only by one that does not.
bool end_up_yielding_only_to_owners(const World& world, QueueId queue) {
  return std::ranges::all_of(profiles_in(world, queue), [&](const Profile& profile) {
    const Profile victim = as_restless(profile);
    return must_apply(world.table(), queue, Verb::Protect, Profile().with(Attribute::Borrowing, true),
                      victim) &&
           must_apply(world.table(), queue, Verb::Protect, {}, victim.with(Attribute::Borrowing, false));
  });
}

}  // namespace

bool rules_end_preemption(const World& world, const std::set<QueueId>& preempting,
                          const std::set<QueueId>& victims) {
  return std::ranges::all_of(victims, [&](QueueId queue) { return all_end_up_protected(world, queue); }) ||
         (std::ranges::all_of(preempting, [&](QueueId queue) { return keeps_room_it_makes(world, queue); }) &&
          std::ranges::all_of(victims,
                              [&](QueueId queue) { return end_up_yielding_only_to_owners(world, queue); }));
}

bool holders_get_through(const World& world, HolderId root) {
  return std::ranges::all_of(world.live_queues(root), [&](QueueId queue) {
    return !world.places_on_given_nodes(queue) &&
           (!may_hold_quota(world, queue) || all_end_up_protected(world, queue) ||
            !may_be_preempted(world, queue, nullptr));
  });
}

bool ends_up_holding(const World& world, QueueId queue, const Sample* sample) {
  const Table& table = world.table();
  return !has_timed_rule(table, queue, Verb::Reject) &&
         must_apply(table, queue, Verb::Reserve,
                    Profile(world, queue, sample).aged().with(Attribute::Admissible, true));
}

}  // namespace kueuec::verifier
