#include "verifier/proofs/verification_conditions.h"

#include "verifier/context/rules.h"

namespace kueuec::verifier {
namespace {

using Option = SymbolicWorkload::Option;
using Want = SymbolicWorkload::Want;
using enum VerificationCondition::Kind;

VerificationCondition as_condition(VerificationCondition::Kind kind, Overtaking overtaking) {
  return {kind, overtaking.condition, std::move(overtaking.wishes), std::move(overtaking.bookings)};
}

class Encoder {
 public:
  explicit Encoder(SymbolicState& state)
      : at_(state),
        table_(state.table),
        solver_(state.solver),
        model_(state.model),
        pending_(state.pending),
        id_(state.claim.queue),
        queue_(state.queue),
        summary_(state.context.traffic(id_).summary) {}

  std::vector<VerificationCondition> at_rest() {
    add_lent();
    add_held();
    add_reserved();
    add_strays();
    add_scans_past();
    add_out_of_step();
    return std::move(conditions_);
  }

  Term churn(const LoopSuspects& suspects) {
    if (!table_.rules_around(id_).are_plain()) return truth(true);
    const bool is_preempting = suspects.preempting.contains(id_);
    const bool others_preempt = suspects.preempting.size() > (is_preempting ? 1 : 0);
    const Term has_alternative = pending_.some([](const Option& option) { return option.is_alternative; });
    const Term preempts = at_.is_short() || (has_alternative && truth(scan_may_pass_what_fits()));
    // Once it runs, all the owner's jobs do, and only an outsider can make one of them wait again.
    std::vector<Term> rule_summary = {is_exposed_once_admitted(suspects)};
    // If nobody else keeps the tree from settling, the pending workload itself must.
    if (!others_preempt && !(is_preempting && solver_.may_hold(preempts))) return rule_summary.front();

    const bool victims_may_go_first =
        is_own_claim()
            ? summary_.evicts_own && !evicts_only_those_behind(table_.decision(id_, PreemptionScope::Own))
            : may_preempt();
    const auto disturbs = [&](QueueId other) { return suspects.disturbs(other); };
    const bool may_share_victims =
        others_preempt && std::ranges::any_of(at_.neighbours, disturbs) &&
        (at_.neighbours.size() > 1 || !order_respects_nominal(at_.context, table_.quota_node_of(id_).root) ||
         !is_own_claim());
    rule_summary.append_range(std::array{
        model_overtaking(at_, {.admitted = disturbs, .reserving = Bookers::Reserving, .are_outsiders = true})
            .condition,
        may_stray() && truth(!at_.neighbours.empty()), at_.is_short() && truth(may_share_victims),
        preempts && truth(is_preempting && victims_may_go_first)});
    return solver_.any(rule_summary);
  }

 private:
  Term truth(bool value) const { return solver_.truth(value); }
  bool is_own_claim() const { return at_.claim.owner == queue_.quota_node; }
  bool may(PreemptionScope scope) const { return table_.decision(id_, scope).allows_anything(); }
  bool may_preempt() const { return summary_.evicts_own || may(PreemptionScope::Borrowers); }
  bool is_inside(QueueId queue) const {
    return is_on_path(table_, at_.claim.owner, table_.queues[queue].quota_node);
  }
  bool stands(QueueId queue) const {
    return at_.context.traffic(queue).summary.is_among(Bookers::Persistent);
  }
  /// Whether a turn in which it borrows can leave a scan unfinished.
  bool may_stop_while_borrowing() const {
    return summary_.borrows && (queue_.when_borrowing == ScanChoice::Stop || queue_.groups.size() > 1 ||
                                summary_.has_several_pod_sets || summary_.overshoots ||
                                queue_.preference != FlavorPreference::Borrowing);
  }
  /// Whether it can choose to preempt, though it fits at home.
  bool scan_may_pass_what_fits() const {
    return queue_.when_preempting == ScanChoice::Stop ||
           (!is_own_claim() && queue_.preference != FlavorPreference::Borrowing);
  }

  /// An alternative within nominal quota is a home in some other model, so only the others need saying.
  Term may_stray() const {
    return pending_.some(
        [](const Option& option) { return option.is_alternative && !option.is_within_nominal; });
  }

  Term home_is_not_last() const {
    return pending_.some([&](const Option& option) { return option.is_home && truth(!option.is_last()); });
  }

  Term nothing_else_fits() const {
    return !pending_.some([](const Option& option) { return option.is_alternative && option.fits; });
  }

  /// That a quota node lies outside the owner and borrows the flavor resource, as does each cohort above it
  /// that is not also above the pending workload.
  Term is_exposed(QuotaNodeId quota_node, FlavorResource flavor_resource) {
    if (is_on_path(table_, at_.claim.owner, quota_node)) return truth(false);
    std::vector<Term> borrowing;
    for (; !is_on_path(table_, quota_node, queue_.quota_node);
         quota_node = table_.quota_nodes[quota_node].parent)
      borrowing.push_back(model_.borrows(quota_node, flavor_resource));
    return solver_.all(borrowing);
  }

  /// A queue that is above its quota has a workload that borrows, so `protect` matters only if it can hold of
  /// that.
  bool may_shelter_borrower(QueueId queue, const Sample* sample) const {
    return may_apply(table_, queue, Verb::Protect, at_.pending_profile(),
                     at_.victim_profile(sample).with(Attribute::Borrowing, true));
  }

  bool may_siblings_shelter_borrower() {
    if (siblings_shelters_ || !table_.rules_around(id_).has(Verb::Protect))
      return siblings_shelters_.value_or(false);
    // The queues of a wide cohort are mostly alike.
    std::set<DecisionId> seen;
    siblings_shelters_ = std::ranges::any_of(at_.neighbours, [&](QueueId other) {
      const std::size_t before = seen.size();
      for (const Table::Rule& rule : table_.queues[other].rules) {
        if (rule.verb == Verb::Protect) seen.insert(rule.decision);
      }
      return seen.size() > before && may_shelter_borrower(other, nullptr);
    });
    return *siblings_shelters_;
  }

  /// That no copy of a narrowed queue's samples which holds the flavor resource can be evicted. If `protect`
  /// can hold of some, one that is out of reach may be all that is left.
  Term are_out_of_reach(QueueId queue, FlavorResource flavor_resource) {
    std::vector<Term> each;
    std::vector<Term> some;
    for (const UsageModel::Column& column : *model_.columns(queue)) {
      if (column.per_copy(flavor_resource).is_zero()) continue;
      const Term is_safe = at_.is_protected(solver_.constant(Amount(column.sample->spec.priority)),
                                            PreemptionScope::Borrowers, column.sample) ||
                           truth(may_shelter_borrower(queue, column.sample));
      each.push_back(equals(column.copies, {}) || is_safe);
      some.push_back(column.copies > Amount() && is_safe);
    }
    return solver_.all(each) || (solver_.any(some) && truth(table_.queues[queue].has(Verb::Protect)));
  }

  /// A greedy search fails only by reaching a state in which no candidate is left. That state is within the
  /// limits like any other, so it is enough to describe it.
  Term has_no_victims(FlavorResource flavor_resource) {
    // The search that picks the victims leaves `pods` out.
    if (flavor_resource.resource == table_.pods || !may(PreemptionScope::Borrowers)) return truth(true);
    const Term anyone_may_be_protected = at_.is_protected(at_.borrower_priority);
    std::vector<Term> safe;
    for (const QueueId other : model_.queues()) {
      if (other == id_) continue;
      const Term is_out_of_reach =
          model_.columns(other) != nullptr
              ? are_out_of_reach(other, flavor_resource)
              : anyone_may_be_protected || truth(may_shelter_borrower(other, nullptr));
      safe.push_back(!is_exposed(table_.queues[other].quota_node, flavor_resource) || is_out_of_reach);
    }
    for (const QuotaNodeId cohort : model_.summarised()) {
      safe.push_back(!is_exposed(cohort, flavor_resource) || anyone_may_be_protected ||
                     truth(may_siblings_shelter_borrower()) ||
                     model_.siblings_usage_in_parent(cohort, flavor_resource) <=
                         model_.siblings_capacity(cohort, flavor_resource).lent);
    }
    // Under fair sharing, a queue that borrows has only its share to go by.
    return solver_.all(safe) || (pending_.borrows() && truth(table_.has_fair_sharing()));
  }

  void add_lent() {
    const Term is_lent = pending_.some_home_flavor_resource(
        [&](const Want& want) { return !want.is_available && has_no_victims(want.flavor_resource); });
    const Term is_for_want_of_pods = pending_.some_home_flavor_resource([&](const Want& want) {
      return !want.is_available && truth(want.flavor_resource.resource == table_.pods);
    });
    // One victim is always found, so a single missing pod is no trouble.
    const Term lacks_several_pods = pending_.some_home_flavor_resource([&](const Want& want) {
      return truth(want.flavor_resource.resource == table_.pods) &&
             want.amount - model_.available(id_, want.flavor_resource) > Amount(1);
    });
    conditions_.push_back(
        {Lent,
         is_lent,
         {!is_for_want_of_pods, implies(is_for_want_of_pods, lacks_several_pods), nothing_else_fits()}});
  }

  void add_held() {
    const auto may_hold = [&](QueueId other) {
      return !is_inside(other) && may_hold_quota(at_.context, other);
    };
    if (table_.rules_around(id_).has(Verb::Reserve) &&
        std::ranges::any_of(at_.context.live_queues(table_.quota_node_of(id_).root), may_hold))
      conditions_.push_back({Held, truth(true)});
  }

  void add_reserved() {
    if (std::ranges::none_of(at_.neighbours,
                             [&](QueueId other) { return stands(other) && !is_inside(other); }))
      return;
    conditions_.push_back(as_condition(
        Reserved, model_overtaking(at_, {.reserving = Bookers::Persistent, .are_outsiders = true})));
    if (!summary_.borrows && !table_.has_fair_sharing()) return;
    // Borrowing puts it behind every head, and it may never get round to trying at home.
    conditions_.push_back(
        {Reserved,
         may_stray() && (at_.is_short() || truth(groups_with_a_choice(queue_) > 1) || pending_.borrows())});
  }

  void add_strays() {
    // With only its own workloads to evict, what works for each flavor resource alone works for all together.
    if (!may_preempt() ||
        (at_.neighbours.empty() && !queue_.covers_pods && queue_.preference == FlavorPreference::Borrowing))
      return;
    const Term asks_for_several = pending_.asks_for_several() || truth(queue_.covers_pods);
    const Term strays = pending_.some([&](const Option& option) {
      return option.is_alternative && !option.is_within_nominal &&
             (!option.fits || pending_.has_several_scans());
    });
    const Term looks_reclaimable = pending_.some([&](const Option& option) {
      std::vector<Term> flavor_resources;
      flavor_resources.reserve(option.wants.size());
      for (const Want& want : option.wants)
        flavor_resources.push_back(want.is_available || want.is_within_nominal);
      return option.is_alternative && !option.is_within_nominal && solver_.all(flavor_resources) &&
             truth(!option.is_last());
    });
    conditions_.push_back({Strays,
                           strays && asks_for_several && (at_.is_short() || truth(scan_may_pass_what_fits())),
                           {nothing_else_fits(), looks_reclaimable}});
    // A flavor counts as fitting if its worst flavor resource does, and by this preference that can be one
    // that borrows.
    if (queue_.preference != FlavorPreference::Borrowing)
      conditions_.push_back({Strays, pending_.borrows() && at_.is_short() && asks_for_several});
  }

  void add_scans_past() {
    if (queue_.is_strict() || at_.neighbours.empty() || groups_with_a_choice(queue_) == 0) return;
    Rivals rivals{[](QueueId) { return true; }, Bookers::Reserving};
    VerificationCondition displaced = as_condition(ScansPast, model_overtaking(at_, rivals));
    displaced.condition = displaced.condition && (home_is_not_last() || pending_.is_split());
    conditions_.push_back(std::move(displaced));

    // It can also lose its turn away from home: on a later flavor, in another group, to a head that has the
    // same victim, or before there was room for it, which a later event then made.
    const Term stops_later = pending_.some([&](const Option& option) {
      return option.is_alternative && truth(!option.is_last() && !option.is_first());
    });
    // Pod sets that all fit the first flavor look at no other.
    const Term may_leave_home =
        !pending_.is_split() || at_.is_short() || !pending_.some([&](const Option& option) {
          return option.is_home && truth(option.is_first() && queue_.groups.size() == 1);
        });
    const bool shares_victims = at_.some_neighbour([](const QueueSummary& other) {
      return other.evicts_own || other.evicts_others;
    }) && may_preempt() && (queue_.when_preempting == ScanChoice::Stop || queue_.groups.size() > 1);
    conditions_.push_back(
        {ScansPast, home_is_not_last() && ((at_.is_short() && (stops_later || truth(shares_victims))) ||
                                           (may_stray() && pending_.has_several_scans() && may_leave_home) ||
                                           truth(may_stop_while_borrowing() &&
                                                 std::ranges::any_of(at_.neighbours, [&](QueueId other) {
                                                   return stands(other);
                                                 })))});
    add_scans_past_eviction(rivals);
  }

  /// Pod sets that compete for a flavor can go on resuming their scans for ever, one of them always past
  /// home.
  void add_out_of_step() {
    const Term has_later_flavor = pending_.some([&](const Option& home) {
      return home.is_home && pending_.some([&](const Option& other) {
        const auto can_be_had = [&](const Want& want) {
          return model_.quota(queue_.quota_node, want.flavor_resource).potential_available.is_positive();
        };
        return truth(other.group == home.group && other.position != home.position &&
                     (other.position > home.position || home.is_movable) &&
                     std::ranges::any_of(other.wants, can_be_had));
      });
    });
    conditions_.push_back({ScansPast, pending_.is_split() && has_later_flavor});
  }

  /// It loses its turn as a borrower, and a neighbour's preemption then brings it within its quota.
  void add_scans_past_eviction(Rivals& rivals) {
    if (!may_stop_while_borrowing() ||
        !at_.some_neighbour([](const QueueSummary& other) { return other.evicts_others; }))
      return;
    // With one scan of two flavors and one rival, the turn is lost to the preemptor, whose victims are
    // already left out when the pending workload is rechecked.
    const bool is_plain = queue_.groups.size() == 1 && queue_.groups.front().flavors.size() == 2 &&
                          table_.rules_around(id_).are_plain() &&
                          queue_.when_preempting == ScanChoice::TryNext && !summary_.has_several_pod_sets &&
                          is_own_claim() &&
                          std::ranges::count_if(at_.neighbours, [&](QueueId other) {
                            const FlavorId first = queue_.groups.front().flavors.front();
                            return std::ranges::contains(
                                table_.quota_node_of(other).quotas, first,
                                [](const Table::Quota& quota) { return quota.flavor_resource.flavor; });
                          }) <= 1;
    rivals.was_borrowing = true;
    conditions_.push_back(
        {ScansPast,
         home_is_not_last() && (is_plain ? model_overtaking(at_, rivals).condition : truth(true))});
  }

  /// That the owner borrows a flavor resource which an outsider may evict for.
  Term is_exposed_once_admitted(const LoopSuspects& suspects) {
    if (is_spared_by_its_one_neighbour()) return truth(false);
    // A single eviction is enough to start a loop among the owner's own jobs.
    const bool is_restless = std::ranges::any_of(suspects.preempting, [&](QueueId queue) {
      return is_inside(queue) && (!is_own_claim() || summary_.evicts_own);
    });
    std::vector<QueueId> reclaimers =
        is_own_claim() ? at_.neighbours : at_.context.live_queues(table_.quota_node_of(id_).root);
    std::erase_if(reclaimers, [&](QueueId other) {
      return is_inside(other) || !at_.context.traffic(other).summary.evicts_others ||
             (!is_restless && !suspects.preempting.contains(other));
    });
    if (is_own_claim() && !is_restless && !suspects.exposed.contains(id_)) reclaimers.clear();
    std::vector<Term> borrowed;
    for (const SlotId slot : table_.quota_nodes[at_.claim.owner].slots) {
      const FlavorResource flavor_resource = table_.slots[slot].flavor_resource;
      const auto may_contest = [&](QueueId other) {
        // Fair sharing goes into a cohort that borrows anything at all.
        return model_.quota(table_.queues[other].quota_node, flavor_resource)
                   .potential_available.is_positive() ||
               table_.queues[other].some_flavor_has_topology ||
               (table_.has_fair_sharing() && !is_own_claim());
      };
      if (std::ranges::any_of(reclaimers, may_contest))
        borrowed.push_back(model_.borrows(at_.claim.owner, flavor_resource));
    }
    return solver_.any(borrowed) || (may_stray() && truth(!reclaimers.empty()));
  }

  /// Between two queues, one that never evicts in order to borrow has no use for a victim that is within its
  /// quota.
  bool is_spared_by_its_one_neighbour() const {
    if (at_.neighbours.size() != 1) return false;
    const QueueId other = at_.neighbours.front();
    return is_own_claim() && !table_.may_evict_to_borrow(other) && !summary_.evicts_own &&
           groups_with_a_choice(queue_) == 0 && !queue_.covers_pods && !table_.queues[other].covers_pods &&
           std::ranges::none_of(at_.context.traffic(id_).samples, &Sample::is_elastic);
  }

  SymbolicState& at_;
  const Table& table_;
  smt::Solver& solver_;
  UsageModel& model_;
  const SymbolicWorkload& pending_;
  QueueId id_;
  const Table::Queue& queue_;
  const QueueSummary& summary_;
  std::vector<VerificationCondition> conditions_;
  std::optional<bool> siblings_shelters_;
};

}  // namespace

std::vector<VerificationCondition> conditions_at_rest(SymbolicState& state) {
  return Encoder(state).at_rest();
}

Term suffers_from(const LoopSuspects& suspects, SymbolicState& state) {
  return Encoder(state).churn(suspects);
}

}  // namespace kueuec::verifier
