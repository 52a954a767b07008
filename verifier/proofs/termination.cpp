#include "verifier/proofs/termination.h"

#include <fmt/format.h>

#include "verifier/context/rules.h"
#include "verifier/proofs/overtaking.h"
#include "verifier/proofs/preemptor.h"
#include "verifier/proofs/remedies.h"

namespace kueuec::verifier {
namespace {

/// An endless run has finitely many workloads, so some of them preempt or are evicted again and again. The
/// first of those, in an order that every eviction follows, is not evicted, and so must lose the room that it
/// makes. A queue in which that cannot happen drops out, and with it the loop of its victims.
class Elimination {
 public:
  Elimination(const VerificationContext& context, QuotaNodeId root, QueueId within_quota)
      : context_(context), table_(context.table()), root_(root), within_quota_(within_quota) {}

  LoopSuspects run() && {
    for (const QueueId queue : context_.live_queues(root_)) {
      const auto is_victim = [&](QueueId other) { return may_reclaim(queue, other); };
      if (summary(queue).evicts_own ||
          (summary(queue).evicts_others && std::ranges::any_of(context_.live_queues(root_), is_victim)))
        suspects_.preempting.insert(queue);
    }
    if (table_.quota_nodes[root_].rule_summary.has(Verb::Protect) && is_ended_by_rules()) return none();
    do {
      find_exposed();
      if (has_one_order()) return none();
    } while (drop_queues());
    return std::move(suspects_);
  }

 private:
  static LoopSuspects none() { return {.proof = Proof(Proof::Method::Ranking)}; }

  bool is_elastic(QueueId queue) const {
    return summary(queue).accepts_partial_admission && queue != within_quota_;
  }

  /// Pods that are placed on nodes take what a queue has booked in this cycle to be borrowed.
  bool may_seem_to_borrow(QueueId victim, QueueId preemptor) const {
    return summary(victim).borrows ||
           (summary(victim).evicts_own && context_.places_on_given_nodes(preemptor));
  }

  const QueueSummary& summary(QueueId queue) const { return context_.traffic(queue).summary; }

  bool may_reclaim(QueueId preemptor, QueueId victim) const {
    return preemptor != victim && summary(preemptor).evicts_others && may_seem_to_borrow(victim, preemptor) &&
           summary(preemptor).may_meet(summary(victim)) && may_evict(context_, preemptor, victim);
  }

  bool is_ended_by_rules() {
    find_exposed();
    std::set<QueueId> victims = suspects_.exposed;
    // Pods that are placed by topology can evict from a queue that borrows nothing.
    const bool reaches_anyone = std::ranges::any_of(
        suspects_.preempting, [&](QueueId queue) { return table_.queues[queue].some_flavor_has_topology; });
    for (const QueueId queue : context_.live_queues(root_)) {
      if (reaches_anyone || summary(queue).evicts_own) victims.insert(queue);
    }
    return rules_end_preemption(context_, suspects_.preempting, victims);
  }

  void find_exposed() {
    std::vector<QueueId> reclaimers(std::from_range, suspects_.preempting);
    std::erase_if(reclaimers, [&](QueueId queue) { return !summary(queue).evicts_others; });
    suspects_.exposed.clear();
    for (const QueueId queue : context_.live_queues(root_)) {
      if ((summary(queue).borrows || summary(queue).evicts_own) &&
          std::ranges::any_of(reclaimers, [&](QueueId other) { return may_reclaim(other, queue); }))
        suspects_.exposed.insert(queue);
    }
  }

  /// A queue is evicted only while it borrows. If all its jobs are alike, the next one then needs to borrow
  /// too, and cannot reclaim. So either its evictions or its preemptions come to an end.
  bool stays_above_its_claim(QueueId id) const {
    const QueueTraffic& traffic = context_.traffic(id);
    const auto can_run = [](const Sample* sample) { return !sample->flavors.empty(); };
    if (!traffic.is_narrowed || std::ranges::count_if(traffic.samples, can_run) != 1) return false;
    const Sample& sample = **std::ranges::find_if(traffic.samples, can_run);
    return !sample.is_elastic() && !sample.has_several_pod_sets() && !sample.may_come_back_smaller() &&
           groups_with_a_choice(table_.queues[id]) == 0 && !table_.queues[id].covers_pods &&
           !summary(id).evicts_own && !table_.may_evict_to_borrow(id) &&
           table_.quota_node_of(id).depth <= 1 &&
           std::ranges::none_of(suspects_.preempting,
                                [&](QueueId other) { return table_.queues[other].some_flavor_has_topology; });
  }

  /// Each queue by itself, in its own order.
  bool drop_queues() {
    suspects_.doubt.clear();
    std::vector<QueueId> dropped;
    for (const QueueId queue : suspects_.preempting) {
      const std::string_view doubt = suspects_.exposed.contains(queue) && !stays_above_its_claim(queue)
                                         ? "preempts, and is preempted by others"
                                         : doubt_first_workload(queue, Outranked::Nobody);
      if (doubt.empty()) dropped.push_back(queue);
      if (!doubt.empty() && suspects_.doubt.empty())
        suspects_.doubt = fmt::format("queue `{}` {}", table_.name_of(queue), doubt);
    }
    for (const QueueId queue : dropped) suspects_.preempting.erase(queue);
    return !dropped.empty();
  }

  /// All that are left together, by priority and age. Evictions need only follow that order if they can hit a
  /// queue that preempts too.
  bool has_one_order() {
    const bool orders_everyone = std::ranges::all_of(suspects_.preempting, [&](QueueId queue) {
      return !summary(queue).evicts_others || suspects_.exposed.empty() ||
             evicts_only_those_behind(table_.decision(queue, PreemptionScope::Borrowers));
    });
    const Outranked outranked = orders_everyone ? Outranked::Everyone : Outranked::ThoseThatCannotBorrow;
    return std::ranges::all_of(suspects_.preempting, [&](QueueId queue) {
      return (orders_everyone || !suspects_.exposed.contains(queue)) &&
             doubt_first_workload(queue, outranked).empty();
    });
  }

  /// Why the first restless workload of a queue might preempt for ever, though no other queue evicts it.
  std::string_view doubt_first_workload(QueueId id, Outranked outranked) {
    const Table::Queue& queue = table_.queues[id];
    const QueueTraffic& traffic = context_.traffic(id);
    if (queue.orders_by_usage ||
        (summary(id).evicts_own && !evicts_only_those_behind(table_.decision(id, PreemptionScope::Own))))
      return "may evict a workload that is then served before the preemptor";
    if (keeps_room_it_makes(context_, id)) return "";
    if (const Table::RuleSummary& rule_summary = table_.rules_around(id);
        rule_summary.has(Verb::Boost) || rule_summary.has(Verb::Reserve))
      return "might lose the room that it made to a workload that `boost` or `reserve` puts first";

    if (context_.places_on_given_nodes(id)) return doubt_on_nodes(id, outranked);

    const std::vector<QueueId> neighbours = neighbours_of(context_, id);
    const bool has_choice = groups_with_a_choice(queue) > 0;
    const bool may_be_set_aside = has_choice && !queue.is_strict();
    const bool is_disturbed = std::ranges::any_of(neighbours, [&](QueueId other) {
      return suspects_.disturbs(other) || (may_be_set_aside && summary(other).is_among(Bookers::Reserving));
    });
    // It stays at the head until it is admitted, and the others can take its room only so often.
    if (!is_disturbed && !may_be_set_aside) return "";
    const bool keeps_its_shape = !summary(id).has_several_pod_sets && !is_elastic(id);
    if (!is_disturbed && keeps_its_shape && !queue.covers_pods) return "";
    const bool prefers_what_fits = queue.when_preempting == ScanChoice::TryNext &&
                                   (queue.preference == FlavorPreference::Borrowing || !summary(id).borrows);
    if (has_choice && (!prefers_what_fits || !keeps_its_shape))
      return "may choose other flavors after it has preempted";
    if (is_elastic(id) && queue.covers_pods) return "may choose another size after it has preempted";

    const auto may_lose = [&](const Sample* sample) { return may_lose_its_room(id, sample, outranked); };
    if (traffic.is_narrowed ? std::ranges::any_of(traffic.samples, may_lose) : may_lose(nullptr))
      return "might lose the room that it made to another queue";
    return is_disturbed ? doubt_while_victims_stop(id, neighbours, outranked) : "";
  }

  /// While its victims stop, a preemptor holds its room only in the cycles in which it books it again.
  std::string_view doubt_while_victims_stop(QueueId id, std::span<const QueueId> neighbours,
                                            Outranked outranked) const {
    if (context_.is_instant()) return "";
    if (may_lose_its_victims(context_, id, neighbours))
      return "might find too few victims once some of them have stopped";
    const auto may_claim_them_first = [&](QueueId other) {
      return suspects_.preempting.contains(other) &&
             (summary(id).evicts_others || summary(other).evicts_others) &&
             may_be_served_before(other, id, outranked);
    };
    return std::ranges::any_of(neighbours, may_claim_them_first)
               ? "might lose its turn to another queue that has the same victims"
               : "";
  }

  /// Whether a head of `other` can be served before one of the queue that has preempted.
  bool may_be_served_before(QueueId other, QueueId id, Outranked outranked) const {
    if (table_.quota_node_of(other).root != root_ || !order_respects_nominal(context_, root_) ||
        (summary(id).borrows && (is_elastic(id) || !preempts_only_as_owner(context_, id))))
      return true;
    const bool is_outranked =
        outranked >= (summary(other).borrows ? Outranked::Everyone : Outranked::ThoseThatCannotBorrow);
    return !is_outranked && may_be_served_as_owner(context_, other) &&
           highest_priority(context_, other) >= lowest_priority(context_, id);
  }

  /// Nodes are shared by all flavors and trees, so whoever is served first may take the room.
  std::string_view doubt_on_nodes(QueueId id, Outranked outranked) const {
    const Table::Queue& queue = table_.queues[id];
    std::vector<QueueId> rivals;
    for (const QueueId other : table_.queues.ids()) {
      const bool is_in_tree = table_.quota_node_of(other).root == root_;
      if (other == id || !context_.traffic(other).is_live ||
          (!is_in_tree && !context_.places_on_given_nodes(other)))
        continue;
      // The suspects of another tree are not known here.
      if (!is_in_tree || suspects_.disturbs(other) || summary(other).is_among(Bookers::Reserving))
        rivals.push_back(other);
    }
    const bool has_one_shape = groups_with_a_choice(queue) == 0 && !is_elastic(id);
    if (rivals.empty() && (queue.is_strict() || has_one_shape)) return "";
    // Pods of one kind that have room go on having it. Where there are several kinds, the placement is
    // greedy.
    const bool is_first = has_one_shape && !summary(id).has_several_pod_sets && !queue.covers_pods &&
                          std::ranges::none_of(rivals, [&](QueueId other) {
                            return may_be_served_before(other, id, outranked);
                          });
    if (!is_first) return "might lose the room that it made on the nodes";
    return doubt_while_victims_stop(id, neighbours_of(context_, id), outranked);
  }

  /// Whether a workload whose victims are gone can be served after someone who takes its room.
  bool may_lose_its_room(QueueId id, const Sample* sample, Outranked outranked) {
    SymbolicState at(context_, {.queue = id,
                                .owner = root_,
                                .sample = sample,
                                .borrows_what_is_free = true,
                                .may_be_partial = true});
    const bool has_choice = groups_with_a_choice(at.queue) > 0;
    // Reclaiming in a flat cohort takes a demand within nominal quota, but `pods` and zeros are not in it. A
    // job that did so at less than its full size asks for all of that once there is room.
    if (!has_choice && !is_elastic(id) && !table_.may_evict_to_borrow(id) && !summary(id).evicts_own &&
        table_.quota_node_of(id).depth <= 1) {
      at.solver.suppose(!at.pending.some_home_flavor_resource([&](const SymbolicWorkload::Want& want) {
        return want.borrows && want.amount > Amount() &&
               at.solver.truth(want.flavor_resource.resource != table_.pods);
      }));
    }
    Rivals rivals{.admitted = [&](QueueId other) { return suspects_.disturbs(other); },
                  .reserving = Bookers::Reserving,
                  .outranked = outranked};
    if (!at.solver.may_hold(model_overtaking(at, rivals).condition)) return false;
    if (has_choice || !reservations_stop_everyone(at)) return true;

    rivals.reserving.reset();
    const Overtaking by_admissions = model_overtaking(at, rivals);
    // The victims of a head that goes before would leave room behind a reservation.
    const bool others_preempt = suspects_.preempting.size() > 1;
    return at.solver.may_hold(by_admissions.condition ||
                              (by_admissions.is_preceded && at.solver.truth(others_preempt)));
  }

  /// With one resource, a head reserves only because it wants more than there is, so nobody slips in after
  /// it.
  bool reservations_stop_everyone(const SymbolicState& at) const {
    const std::vector<SlotId>& slots = table_.quota_nodes[root_].slots;
    const auto is_other_resource = [&](SlotId slot) {
      return table_.slots[slot].flavor_resource.resource !=
             table_.slots[slots.front()].flavor_resource.resource;
    };
    const auto reserves_part = [&](QueueId other) {
      const auto is_limited = [](const Table::Quota& quota) { return quota.borrowing_limit.has_value(); };
      return summary(other).is_among(Bookers::Reserving) &&
             (summary(other).has_several_pod_sets || table_.queues[other].some_flavor_has_topology ||
              (summary(at.claim.queue).borrows &&
               std::ranges::any_of(table_.quota_node_of(other).quotas, is_limited)));
    };
    return table_.quota_nodes[root_].height <= 1 && std::ranges::none_of(slots, is_other_resource) &&
           std::ranges::none_of(at.neighbours, reserves_part);
  }

  const VerificationContext& context_;
  const Table& table_;
  QuotaNodeId root_;
  QueueId within_quota_;
  LoopSuspects suspects_;
};

}  // namespace

LoopSuspects find_suspects(const VerificationContext& context, QuotaNodeId root, QueueId within_quota) {
  return Elimination(context, root, within_quota).run();
}

}  // namespace kueuec::verifier
