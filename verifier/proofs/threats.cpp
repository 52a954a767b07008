#include "verifier/proofs/threats.h"

#include "verifier/world/rules.h"

namespace kueuec::verifier {
namespace {

using Option = Claimant::Option;
using Want = Claimant::Want;
using enum Threat::Kind;

Threat as_threat(Threat::Kind kind, Overtaking overtaking) {
  return {kind, overtaking.condition, std::move(overtaking.wishes), std::move(overtaking.bookings)};
}

class Encoder {
 public:
  explicit Encoder(Situation& situation)
      : at_(situation),
        table_(situation.table),
        solver_(situation.solver),
        model_(situation.model),
        claimant_(situation.claimant),
        id_(situation.claim.queue),
        queue_(situation.queue),
        habits_(situation.world.tenancy(id_).habits) {}

  std::vector<Threat> at_rest() {
    add_lent();
    add_held();
    add_reserved();
    add_strays();
    add_scans_past();
    return std::move(threats_);
  }

  Term churn(const Unrest& unrest) {
    if (!table_.ways_around(id_).are_plain()) return truth(true);
    const bool is_preempting = unrest.preempting.contains(id_);
    const bool others_preempt = unrest.preempting.size() > (is_preempting ? 1 : 0);
    const Term has_alternative = claimant_.some([](const Option& option) { return option.is_alternative; });
    const Term preempts = at_.is_short() || (has_alternative && truth(scan_may_pass_what_fits()));
    // Once it runs, all the owner's jobs do, and only an outsider can make one of them wait again.
    std::vector<Term> ways = {is_exposed_once_admitted(unrest)};
    // If nobody else keeps the tree from settling, the claimant itself must.
    if (!others_preempt && !(is_preempting && solver_.may_hold(preempts))) return ways.front();

    const bool victims_may_go_first =
        is_own_claim()
            ? habits_.evicts_own && !evicts_only_those_behind(table_.decision(id_, PreemptionScope::Own))
            : may_preempt();
    const auto disturbs = [&](QueueId other) { return unrest.disturbs(other); };
    const bool may_share_victims =
        others_preempt && std::ranges::any_of(at_.neighbours, disturbs) &&
        (at_.neighbours.size() > 1 || !order_respects_nominal(at_.world, table_.holder_of(id_).root) ||
         !is_own_claim());
    ways.append_range(std::array{
        model_overtaking(at_, {.admitted = disturbs, .reserving = Bookers::Reserving, .are_outsiders = true})
            .condition,
        may_stray() && truth(!at_.neighbours.empty()), at_.is_short() && truth(may_share_victims),
        preempts && truth(is_preempting && victims_may_go_first)});
    return solver_.any(ways);
  }

 private:
  Term truth(bool value) const { return solver_.truth(value); }
  bool is_own_claim() const { return at_.claim.owner == queue_.holder; }
  bool may(PreemptionScope scope) const { return table_.decision(id_, scope).allows_anything(); }
  bool may_preempt() const { return habits_.evicts_own || may(PreemptionScope::Borrowers); }
  bool is_inside(QueueId queue) const {
    return is_on_path(table_, at_.claim.owner, table_.queues[queue].holder);
  }
  bool stands(QueueId queue) const { return at_.world.tenancy(queue).habits.is_among(Bookers::Standing); }
  /// Whether a turn in which it borrows can leave a scan unfinished.
  bool may_stop_while_borrowing() const {
    return habits_.borrows && (queue_.when_borrowing == ScanChoice::Stop || queue_.groups.size() > 1 ||
                               habits_.has_several_pod_sets || habits_.overshoots ||
                               queue_.preference != FlavorPreference::Borrowing);
  }
  /// Whether it can choose to preempt, though it fits at home.
  bool scan_may_pass_what_fits() const {
    return queue_.when_preempting == ScanChoice::Stop ||
           (!is_own_claim() && queue_.preference != FlavorPreference::Borrowing);
  }

  /// An alternative within nominal quota is a home in some other model, so only the others need saying.
  Term may_stray() const {
    return claimant_.some(
        [](const Option& option) { return option.is_alternative && !option.is_within_nominal; });
  }

  Term home_is_not_last() const {
    return claimant_.some([&](const Option& option) { return option.is_home && truth(!option.is_last()); });
  }

  Term nothing_else_fits() const {
    return !claimant_.some([](const Option& option) { return option.is_alternative && option.fits; });
  }

  /// That a holder lies outside the owner and borrows the cell, as does each cohort above it that is not also
  /// above the claimant.
  Term is_exposed(HolderId holder, Cell cell) {
    if (is_on_path(table_, at_.claim.owner, holder)) return truth(false);
    std::vector<Term> borrowing;
    for (; !is_on_path(table_, holder, queue_.holder); holder = table_.holders[holder].parent)
      borrowing.push_back(model_.borrows(holder, cell));
    return solver_.all(borrowing);
  }

  /// A queue that is above its quota has a workload that borrows, so `protect` matters only if it can hold of
  /// that.
  bool may_shelter_borrower(QueueId queue, const Sample* sample) const {
    return may_apply(table_, queue, Verb::Protect, at_.claimant_profile(),
                     at_.victim_profile(sample).with(Attribute::Borrowing, true));
  }

  bool may_crowd_shelter_borrower() {
    if (crowd_shelters_ || !table_.ways_around(id_).has(Verb::Protect))
      return crowd_shelters_.value_or(false);
    // The queues of a wide cohort are mostly alike.
    std::set<DecisionId> seen;
    crowd_shelters_ = std::ranges::any_of(at_.neighbours, [&](QueueId other) {
      const std::size_t before = seen.size();
      for (const Table::Rule& rule : table_.queues[other].rules) {
        if (rule.verb == Verb::Protect) seen.insert(rule.decision);
      }
      return seen.size() > before && may_shelter_borrower(other, nullptr);
    });
    return *crowd_shelters_;
  }

  /// That no copy of a narrowed queue's samples which holds the cell can be evicted. If `protect` can hold of
  /// some, one that is out of reach may be all that is left.
  Term are_out_of_reach(QueueId queue, Cell cell) {
    std::vector<Term> each;
    std::vector<Term> some;
    for (const UsageModel::Column& column : *model_.columns(queue)) {
      if (column.per_copy(cell).is_zero()) continue;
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
  Term has_no_victims(Cell cell) {
    // The search that picks the victims leaves `pods` out.
    if (cell.resource == table_.pods || !may(PreemptionScope::Borrowers)) return truth(true);
    const Term anyone_may_be_protected = at_.is_protected(at_.borrower_priority);
    std::vector<Term> safe;
    for (const QueueId other : model_.queues()) {
      if (other == id_) continue;
      const Term is_out_of_reach =
          model_.columns(other) != nullptr
              ? are_out_of_reach(other, cell)
              : anyone_may_be_protected || truth(may_shelter_borrower(other, nullptr));
      safe.push_back(!is_exposed(table_.queues[other].holder, cell) || is_out_of_reach);
    }
    for (const HolderId cohort : model_.crowds()) {
      safe.push_back(!is_exposed(cohort, cell) || anyone_may_be_protected ||
                     truth(may_crowd_shelter_borrower()) ||
                     model_.crowd_draw(cohort, cell) <= model_.crowd_capacity(cohort, cell).lent);
    }
    // Under fair sharing, a queue that borrows has only its share to go by.
    return solver_.all(safe) || (claimant_.borrows() && truth(table_.has_fair_sharing()));
  }

  void add_lent() {
    const Term is_lent = claimant_.some_home_cell(
        [&](const Want& want) { return !want.is_available && has_no_victims(want.cell); });
    const Term is_for_want_of_pods = claimant_.some_home_cell(
        [&](const Want& want) { return !want.is_available && truth(want.cell.resource == table_.pods); });
    // One victim is always found, so a single missing pod is no trouble.
    const Term lacks_several_pods = claimant_.some_home_cell([&](const Want& want) {
      return truth(want.cell.resource == table_.pods) &&
             want.amount - model_.available(id_, want.cell) > Amount(1);
    });
    threats_.push_back(
        {Lent,
         is_lent,
         {!is_for_want_of_pods, implies(is_for_want_of_pods, lacks_several_pods), nothing_else_fits()}});
  }

  void add_held() {
    const auto may_hold = [&](QueueId other) {
      return !is_inside(other) && may_hold_quota(at_.world, other);
    };
    if (table_.ways_around(id_).has(Verb::Reserve) &&
        std::ranges::any_of(at_.world.live_queues(table_.holder_of(id_).root), may_hold))
      threats_.push_back({Held, truth(true)});
  }

  void add_reserved() {
    if (std::ranges::none_of(at_.neighbours,
                             [&](QueueId other) { return stands(other) && !is_inside(other); }))
      return;
    threats_.push_back(
        as_threat(Reserved, model_overtaking(at_, {.reserving = Bookers::Standing, .are_outsiders = true})));
    if (!habits_.borrows && !table_.has_fair_sharing()) return;
    // Borrowing puts it behind every head, and it may never get round to trying at home.
    threats_.push_back({Reserved, may_stray() && (at_.is_short() || truth(groups_with_a_choice(queue_) > 1) ||
                                                  claimant_.borrows())});
  }

  void add_strays() {
    // With only its own workloads to evict, what works for each cell alone works for all together.
    if (!may_preempt() ||
        (at_.neighbours.empty() && !queue_.covers_pods && queue_.preference == FlavorPreference::Borrowing))
      return;
    const Term asks_for_several = claimant_.resources_asked() > Amount(1) || truth(queue_.covers_pods);
    const Term strays = claimant_.some([&](const Option& option) {
      return option.is_alternative && !option.is_within_nominal &&
             (!option.fits || claimant_.groups_asked() > Amount(1));
    });
    const Term looks_reclaimable = claimant_.some([&](const Option& option) {
      std::vector<Term> cells;
      cells.reserve(option.wants.size());
      for (const Want& want : option.wants) cells.push_back(want.is_available || want.is_within_nominal);
      return option.is_alternative && !option.is_within_nominal && solver_.all(cells) &&
             truth(!option.is_last());
    });
    threats_.push_back({Strays,
                        strays && asks_for_several && (at_.is_short() || truth(scan_may_pass_what_fits())),
                        {nothing_else_fits(), looks_reclaimable}});
    // A flavor counts as fitting if its worst cell does, and by this preference that can be one that borrows.
    if (queue_.preference != FlavorPreference::Borrowing)
      threats_.push_back({Strays, claimant_.borrows() && at_.is_short() && asks_for_several});
  }

  void add_scans_past() {
    if (queue_.is_strict() || at_.neighbours.empty() || groups_with_a_choice(queue_) == 0) return;
    Rivals rivals{[](QueueId) { return true; }, Bookers::Reserving};
    Threat displaced = as_threat(ScansPast, model_overtaking(at_, rivals));
    displaced.condition = displaced.condition && home_is_not_last();
    threats_.push_back(std::move(displaced));

    // It can also lose its turn away from home: on a later flavor, in another group, to a head that has the
    // same victim, or before there was room for it, which a later event then made.
    const Term stops_later = claimant_.some([&](const Option& option) {
      return option.is_alternative && truth(!option.is_last() && !option.is_first());
    });
    const bool shares_victims = at_.some_neighbour([](const Habits& other) {
      return other.evicts_own || other.evicts_others;
    }) && may_preempt() && (queue_.when_preempting == ScanChoice::Stop || queue_.groups.size() > 1);
    threats_.push_back(
        {ScansPast, home_is_not_last() && ((at_.is_short() && (stops_later || truth(shares_victims))) ||
                                           (may_stray() && claimant_.groups_asked() > Amount(1)) ||
                                           truth(may_stop_while_borrowing() &&
                                                 std::ranges::any_of(at_.neighbours, [&](QueueId other) {
                                                   return stands(other);
                                                 })))});
    add_scans_past_eviction(rivals);
  }

  /// It loses its turn as a borrower, and a neighbour's preemption then brings it within its quota.
  void add_scans_past_eviction(Rivals& rivals) {
    if (!may_stop_while_borrowing() ||
        !at_.some_neighbour([](const Habits& other) { return other.evicts_others; }))
      return;
    // With one scan of two flavors and one rival, the turn is lost to the preemptor, whose victims are
    // already left out when the claimant is rechecked.
    const bool is_plain =
        queue_.groups.size() == 1 && queue_.groups.front().flavors.size() == 2 &&
        table_.ways_around(id_).are_plain() && queue_.when_preempting == ScanChoice::TryNext &&
        !habits_.has_several_pod_sets && is_own_claim() &&
        std::ranges::count_if(at_.neighbours, [&](QueueId other) {
          const FlavorId first = queue_.groups.front().flavors.front();
          return std::ranges::contains(table_.holder_of(other).quotas, first,
                                       [](const Table::Quota& quota) { return quota.cell.flavor; });
        }) <= 1;
    rivals.was_borrowing = true;
    threats_.push_back({ScansPast, home_is_not_last() &&
                                       (is_plain ? model_overtaking(at_, rivals).condition : truth(true))});
  }

  /// That the owner borrows a cell which an outsider may evict for.
  Term is_exposed_once_admitted(const Unrest& unrest) {
    if (is_spared_by_its_one_neighbour()) return truth(false);
    // A single eviction is enough to start a loop among the owner's own jobs.
    const bool is_restless = std::ranges::any_of(unrest.preempting, [&](QueueId queue) {
      return is_inside(queue) && (!is_own_claim() || habits_.evicts_own);
    });
    std::vector<QueueId> reclaimers =
        is_own_claim() ? at_.neighbours : at_.world.live_queues(table_.holder_of(id_).root);
    std::erase_if(reclaimers, [&](QueueId other) {
      return is_inside(other) || !at_.world.tenancy(other).habits.evicts_others ||
             (!is_restless && !unrest.preempting.contains(other));
    });
    if (is_own_claim() && !is_restless && !unrest.exposed.contains(id_)) reclaimers.clear();
    std::vector<Term> borrowed;
    for (const SlotId slot : table_.holders[at_.claim.owner].slots) {
      const Cell cell = table_.slots[slot].cell;
      const auto may_contest = [&](QueueId other) {
        // Fair sharing goes into a cohort that borrows anything at all.
        return model_.quota(table_.queues[other].holder, cell).ceiling.is_positive() ||
               table_.queues[other].some_flavor_has_topology ||
               (table_.has_fair_sharing() && !is_own_claim());
      };
      if (std::ranges::any_of(reclaimers, may_contest))
        borrowed.push_back(model_.borrows(at_.claim.owner, cell));
    }
    return solver_.any(borrowed) || (may_stray() && truth(!reclaimers.empty()));
  }

  /// Between two queues, one that never evicts in order to borrow has no use for a victim that is within its
  /// quota.
  bool is_spared_by_its_one_neighbour() const {
    if (at_.neighbours.size() != 1) return false;
    const QueueId other = at_.neighbours.front();
    return is_own_claim() && !table_.may_evict_to_borrow(other) && !habits_.evicts_own &&
           groups_with_a_choice(queue_) == 0 && !queue_.covers_pods && !table_.queues[other].covers_pods &&
           std::ranges::none_of(at_.world.tenancy(id_).samples, &Sample::is_elastic);
  }

  Situation& at_;
  const Table& table_;
  smt::Solver& solver_;
  UsageModel& model_;
  const Claimant& claimant_;
  QueueId id_;
  const Table::Queue& queue_;
  const Habits& habits_;
  std::vector<Threat> threats_;
  std::optional<bool> crowd_shelters_;
};

}  // namespace

std::vector<Threat> threats_at_rest(Situation& situation) { return Encoder(situation).at_rest(); }

Term suffers_from(const Unrest& unrest, Situation& situation) { return Encoder(situation).churn(unrest); }

}  // namespace kueuec::verifier
