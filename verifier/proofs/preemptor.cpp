#include "verifier/proofs/preemptor.h"

#include "verifier/context/jobs.h"
#include "verifier/context/priorities.h"
#include "verifier/context/rules.h"
#include "verifier/proofs/evictability.h"

namespace kueuec::verifier {
namespace {

bool has_one_resource(const Table::Queue& queue) {
  return queue.groups.size() == 1 && queue.groups.front().resources.size() == 1;
}

/// Whether it borrows, as does each cohort above it but the root, as long as it holds anything.
bool always_borrows(const Table& table, QueueId queue) {
  const auto has_quota = [&](SlotId slot) {
    for (; is_set(table.slots[slot].parent); slot = table.slots[slot].parent) {
      if (table.slots[slot].total.is_positive()) return true;
    }
    return false;
  };
  return std::ranges::none_of(table.quota_node_of(queue).slots, has_quota);
}

/// Whether the rules go on allowing a victim once it is stopping. `protect` does not apply to such a one.
bool rules_keep_allowing_victims(const Table& table, QueueId queue) {
  auto verbs = table.rules_around(queue).verbs;
  return verbs.reset(std::to_underlying(Verb::Protect)).none() &&
         table.decision(queue, PreemptionScope::Own).traits.empty() &&
         table.decision(queue, PreemptionScope::Borrowers).traits.empty();
}

bool asks_for_quota(const Table& table, const Sample& sample) {
  return std::ranges::all_of(sample.spec.pod_sets, [&](const PodSetSpec& pods) {
    return std::ranges::any_of(pods.requests, [&](const Amounts::value_type& request) {
      return request.second.times(pods.count).is_positive() &&
             table.queues[sample.queue].group_of(table.find_resource(request.first)) != nullptr;
    });
  });
}

}  // namespace

/// With several resources, it can be above its quota in one that it is not short of.
bool preempts_only_as_owner(const VerificationContext& context, QueueId queue) {
  const Table& table = context.table();
  return !context.traffic(queue).summary.borrows ||
         (!evicts_beyond_quota(table, queue) && !context.traffic(queue).summary.evicts_own &&
          has_one_resource(table.queues[queue]) && groups_with_a_choice(table.queues[queue]) == 0);
}

/// A job that asks for no quota borrows nothing, and can still take room on a node.
bool may_be_served_as_owner(const VerificationContext& context, QueueId queue) {
  const Table& table = context.table();
  const QueueTraffic& traffic = context.traffic(queue);
  const auto has_quota = [&](SlotId slot) { return table.slots[slot].total.is_positive(); };
  const auto takes_quota = [&](const Sample* sample) { return asks_for_quota(table, *sample); };
  return std::ranges::any_of(table.quota_node_of(queue).slots, has_quota) ||
         (context.places_on_given_nodes(queue) &&
          (!traffic.is_narrowed || !std::ranges::all_of(traffic.samples, takes_quota)));
}

std::int32_t lowest_priority(const VerificationContext& context, QueueId queue) {
  std::int32_t lowest = any_priority.second;
  for (const Profile& profile : profiles_in(context, queue))
    lowest = std::min(lowest, profile.priorities.first);
  return lowest;
}

std::int32_t highest_priority(const VerificationContext& context, QueueId queue) {
  std::int32_t highest = any_priority.first;
  for (const Profile& profile : profiles_in(context, queue))
    highest = std::max(highest, profile.priorities.second);
  return highest;
}

bool may_lose_its_victims(const VerificationContext& context, QueueId queue,
                          std::span<const QueueId> neighbours) {
  const Table& table = context.table();
  const QueueSummary& summary = context.traffic(queue).summary;
  // The search leaves `pods` out, and so stops before it has come to all the victims that free those.
  if (table.queues[queue].covers_pods) return true;
  // What it meant to borrow may be taken for now, since a victim has as much. It may not preempt for that.
  if (summary.borrows && summary.evicts_own && !has_one_resource(table.queues[queue])) return true;
  if (!summary.evicts_others) return false;
  // Shares change as victims stop, and so does its cohort's right to reclaim.
  if (summary.borrows && (table.has_fair_sharing() || table.quota_node_of(queue).depth > 1)) return true;

  const auto keeps_victims_exposed = [&](QueueId other) {
    return always_borrows(table, other) || !context.traffic(other).summary.borrows ||
           !may_evict(context, queue, other);
  };
  if (!rules_keep_allowing_victims(table, queue)) return true;
  if (std::ranges::all_of(neighbours, keeps_victims_exposed)) return false;
  // A head that lacks nominal quota has it lent to a queue that still borrows, and whose workloads it may
  // evict.
  const bool evicts_any_borrower =
      neighbours.size() == 1 || (table.rules_around(queue).are_plain() &&
                                 table.decision(queue, PreemptionScope::Borrowers).allows_everything);
  return !evicts_any_borrower || context.places_on_given_nodes(queue) ||
         (summary.borrows && table.may_evict_to_borrow(queue));
}

}  // namespace kueuec::verifier
