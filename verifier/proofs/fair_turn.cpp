#include "verifier/proofs/fair_turn.h"

#include "verifier/proofs/evictability.h"
#include "verifier/proofs/remedies.h"
#include "verifier/proofs/threats.h"
#include "verifier/stage/cheated.h"
#include "verifier/world/rules.h"

namespace kueuec::verifier {
namespace {

/// Whether, wherever `rival` fits, so does `subject`.
bool is_at_least(const Actor& rival, const Actor& subject) {
  if (rival.job.sample->is_elastic() || rival.job.sample->has_several_pod_sets() ||
      subject.job.sample->has_several_pod_sets())
    return false;
  for (std::size_t group = 0; group < subject.demands.size(); ++group) {
    const GroupDemand& larger = rival.demands[group];
    const GroupDemand& smaller = subject.demands[group];
    for (const auto& [resource, amount] : smaller.amounts) {
      if (!larger.amounts.contains(resource) || larger.amounts.at(resource) < amount) return false;
    }
    for (std::size_t flavor = 0; flavor < smaller.usable_by.size() && smaller.pod_sets > 0; ++flavor) {
      if (larger.usable_by[flavor] > smaller.usable_by[flavor]) return false;
    }
  }
  return true;
}

/// Whether no cell that one can be given is one that the other can.
bool never_meet(const Actor& a, const Actor& b) {
  for (std::size_t group = 0; group < a.demands.size(); ++group) {
    const GroupDemand& first = a.demands[group];
    const GroupDemand& second = b.demands[group];
    const bool shares_resource = std::ranges::any_of(
        first.amounts, [&](const auto& asked) { return second.amounts.contains(asked.first); });
    for (std::size_t flavor = 0; flavor < first.usable_by.size() && shares_resource; ++flavor) {
      if (first.usable_by[flavor] > 0 && second.usable_by[flavor] > 0) return false;
    }
  }
  return true;
}

class Prover {
 public:
  Prover(Trees& trees, Rehearsal& rehearsal, QueueId queue)
      : trees_(trees),
        rehearsal_(rehearsal),
        world_(rehearsal.world()),
        table_(world_.table()),
        id_(queue),
        queue_(table_.queues[queue]),
        tenancy_(world_.tenancy(queue)),
        is_alone_(neighbours_of(world_, queue).empty()) {}

  std::string run(const Sample* subject) {
    if (world_.places_on_given_nodes(id_))
      return "its pods must also find room on nodes, which is not modelled";
    if (ends_up_holding(world_, id_, subject) &&
        trees_.lets_holders_through(world_, table_.holder_of(id_).root))
      return "";
    if (table_.ways_around(id_).has(Verb::Reserve) &&
        (may_hold_quota(world_, id_) || world_.live_queues(table_.holder_of(id_).root).size() > 1))
      return "quota might always be held for others";
    if (has_timed_rule(table_, id_, Verb::Flavors) || has_timed_rule(table_, id_, Verb::Reject))
      return "what it may be given changes while it waits";
    if (queue_.orders_by_usage) return "its queue admits by past usage, which is not modelled";
    if (may_be_evicted_for_ever(subject)) return "it might be preempted each time that it starts";
    if (!queue_.is_strict()) {
      const bool is_not_passed = subject != nullptr && tenancy_.is_narrowed &&
                                 table_.ways_around(id_).are_plain() && is_never_passed(*subject);
      return is_not_passed ? doubt_room(subject) : "other jobs of its queue might keep passing it";
    }
    return doubt_strict_order(subject);
  }

 private:
  /// Under StrictFIFO only finitely many are before it, and each of those has to get through.
  std::string doubt_strict_order(const Sample* subject) {
    const std::int64_t rank = ranks_of(table_, id_, Profile(world_, id_, subject).aged()).first;
    const auto highest = [&](const Sample* other) {
      return ranks_of(table_, id_, Profile(world_, id_, other)).second;
    };
    if (!tenancy_.is_narrowed && (highest(nullptr) > rank || !is_every_size_admissible()))
      return "a job of higher priority, or one that never fits, might always be before it";
    for (const Sample* other : tenancy_.samples) {
      if (highest(other) < rank || (!other->is_let_in && other->spec.invalid.empty())) continue;
      const bool is_admissible = is_admitted_alone(rehearsal_, copy_of(*other));
      if (!is_admissible && rehearsal_.explain(JobId{}).cause == Explanation::Cause::Rejected) continue;
      if (highest(other) > rank || !is_admissible || may_be_evicted_for_ever(other))
        return "another job might always be before it";
      if (std::string doubt = doubt_room(other); !doubt.empty()) return doubt;
    }
    return tenancy_.is_narrowed ? "" : doubt_room(nullptr);
  }

  /// Older jobs of its own priority do not count if they get their turn too, as its copies do, and as all do
  /// under StrictFIFO.
  bool may_be_evicted_for_ever(const Sample* victim) const {
    if (ends_up_protected(table_, id_, Profile(world_, id_, victim))) return false;
    const bool evicts_newer =
        !queue_.has(Verb::Boost) && evicts_only_those_behind(table_.decision(id_, PreemptionScope::Own));
    const auto is_harmless = [&](const Preemptor& preemptor) {
      return preemptor.queue == id_ && evicts_newer &&
             priorities_of(world_, id_, preemptor.sample).second <=
                 priorities_of(world_, id_, victim).first &&
             (queue_.is_strict() || (victim != nullptr && preemptor.sample == victim));
    };
    return !std::ranges::all_of(find_preemptors(world_, id_, victim, tenancy_.samples.size() + 2),
                                is_harmless);
  }

  /// Workloads of any kind are taken to ask only for what the queue covers, and to accept its flavors.
  bool is_every_size_admissible() const {
    return std::ranges::all_of(table_.holder_of(id_).slots, [&](SlotId slot) {
      return tenancy_.largest_request(table_.slots[slot].cell.resource) <= table_.slots[slot].ceiling;
    });
  }

  /// Whether, while it waits, no newer job of its queue is admitted to one of its cells, or stays at the
  /// head.
  bool is_never_passed(const Sample& sample) {
    const Actor subject(world_, copy_of(sample));
    const bool may_preempt = tenancy_.habits.evicts_own || tenancy_.habits.evicts_others;
    const bool has_steady_turns = is_alone_ || groups_with_a_choice(queue_) == 0;
    const bool may_stick = may_preempt || table_.ignore_undeclared ||
                           std::ranges::any_of(neighbours_of(world_, id_), [&](QueueId other) {
                             return world_.tenancy(other).habits.is_among(Bookers::Standing);
                           });
    return std::ranges::all_of(tenancy_.samples, [&](const Sample* other) {
      if (!other->is_let_in ||
          (other->spec.priority == sample.spec.priority && other->spec.pod_sets == sample.spec.pod_sets))
        return true;
      // One that can be given nothing is set aside at its first turn.
      if (other->flavors.empty() && !other->has_several_pod_sets() &&
          !is_admitted_alone(rehearsal_, copy_of(*other)))
        return true;
      if (may_stick || !has_steady_turns) return false;
      const Actor rival(world_, copy_of(*other));
      if (!is_admitted_alone(rehearsal_, rival.job)) return !other->has_several_pod_sets();
      // An older one is admitted once, unless it can be evicted.
      return never_meet(rival, subject) ||
             (other->spec.priority <= sample.spec.priority && is_at_least(rival, subject) &&
              !may_be_preempted(world_, id_, other));
    });
  }

  /// Its own queue's usage runs out, since nothing passes it. What is left is up to the other queues.
  std::string doubt_room(const Sample* sample) {
    if (is_alone_) return "";
    if (!fits_nominal_quota(sample)) return "it must borrow, and other queues might never leave it the room";
    const HolderId root = table_.holder_of(id_).root;
    Situation at(world_, {.queue = id_, .owner = queue_.holder, .sample = sample, .has_time_passed = false});
    const Unrest& unrest = trees_.unrest(rehearsal_, root);
    const auto may_strike = [&](const Threat& threat) {
      return at.solver.may_hold(threat.condition) &&
             (threat.kind != Threat::Kind::Lent || !waits_out_borrowers(at));
    };
    const bool is_at_risk = at.claimant.may_split() ||
                            (table_.ignore_undeclared && tenancy_.habits.has_several_pod_sets) ||
                            std::ranges::any_of(threats_at_rest(at), may_strike) ||
                            (!unrest.preempting.empty() && at.solver.may_hold(suffers_from(unrest, at)));
    return is_at_risk ? "other queues might keep it from its nominal quota" : "";
  }

  bool fits_nominal_quota(const Sample* sample) {
    if (sample) {
      rehearsal_.reset();
      return !find_home(rehearsal_.cluster().engine(), id_, queue_.holder,
                        demands_on(table_, id_, sample->spec))
                  .empty();
    }
    return std::ranges::all_of(table_.holder_of(id_).quotas, [&](const Table::Quota& quota) {
      return tenancy_.largest_request(quota.cell.resource) <= quota.nominal.value;
    });
  }

  /// A StrictFIFO head that cannot reclaim reserves its quota in every cycle, so nobody borrows it anew.
  bool waits_out_borrowers(Situation& at) const {
    const bool reserves_always = queue_.is_strict() && groups_with_a_choice(queue_) == 0 &&
                                 !tenancy_.habits.evicts_own &&
                                 !table_.decision(id_, PreemptionScope::Borrowers).allows_anything();
    const bool is_first = order_respects_nominal(world_, table_.holder_of(id_).root) &&
                          !at.some_neighbour([](const Habits& other) { return other.overshoots; });
    return reserves_always && is_first &&
           !at.solver.may_hold(
               model_overtaking(at, {[](QueueId) { return true; }, Bookers::Reserving}).condition);
  }

  Trees& trees_;
  Rehearsal& rehearsal_;
  const World& world_;
  const Table& table_;
  QueueId id_;
  const Table::Queue& queue_;
  const Tenancy& tenancy_;
  bool is_alone_;
};

}  // namespace

std::string doubt_fair_turn(Trees& trees, Rehearsal& rehearsal, QueueId queue, const Sample* sample) {
  return Prover(trees, rehearsal, queue).run(sample);
}

}  // namespace kueuec::verifier
