#include "verifier/proofs/overtaking.h"

namespace kueuec::verifier {
namespace {

class Encoder {
 public:
  Encoder(Situation& situation, const Rivals& rivals)
      : at_(situation),
        solver_(situation.solver),
        model_(situation.model),
        rivals_(rivals),
        is_fair_(situation.table.has_fair_sharing()),
        root_(situation.table.holder_of(situation.claim.queue).root),
        borrows_(solver_.truth(rivals.was_borrowing) || situation.claimant.borrows()),
        ignores_priority_(priority_may_not_decide()) {}

  Overtaking run() && {
    found_.condition = !at_.is_short() && at_.claimant.some_home_cell([&](const Claimant::Want& want) {
      extra_.clear();
      const Term admissions = rivals_.admitted ? add_admissions(want.cell) : solver_.truth(true);
      const Term reservations = rivals_.reserving ? add_reservations(want.cell) : solver_.truth(true);
      if (extra_.empty()) return solver_.truth(false);
      return admissions && reservations &&
             want.amount > or_zero_if_negative(model_.available(at_.claim.queue, want.cell, extra_));
    });
    found_.is_preceded = solver_.any(precedences_);
    for (const Overtaking::Booking& booking : found_.bookings)
      found_.wishes.push_back(equals(booking.amount, {}));
    for (const Overtaking::Booking& booking : found_.bookings)
      found_.wishes.push_back(
          solver_.is_multiple(booking.amount, round_unit(at_.table.resources[booking.cell.resource])));
    return std::move(found_);
  }

 private:
  /// Of a queue, or of the crowd under a cohort.
  bool is_rival(HolderId holder) const {
    return !is_on_path(at_.table, rivals_.are_outsiders ? at_.claim.owner : at_.queue.holder, holder);
  }

  /// That a head of lower priority may be served before the claimant.
  Term priority_may_not_decide() {
    std::vector<Term> reasons = {borrows_, solver_.truth(!order_respects_nominal(at_.world, root_)),
                                 solver_.truth(at_.table.holders[root_].ways.has(Verb::Boost))};
    const bool can_borrow = at_.world.tenancy(at_.claim.queue).habits.borrows;
    // Nobody has a lower share than a queue that borrows nothing.
    for (const Table::Quota& quota : is_fair_&& can_borrow
                                         ? std::span(at_.table.holder_of(at_.claim.queue).quotas)
                                         : std::span<const Table::Quota>())
      reasons.push_back(model_.borrows(at_.queue.holder, quota.cell));
    // Shares are taken while the victims still run.
    reasons.push_back(solver_.truth(is_fair_ && rivals_.admitted && can_borrow));
    return solver_.any(reasons);
  }

  /// That a head which borrows may be served before the claimant.
  Term borrowers_may_precede(bool is_outranked) const {
    if (!order_respects_nominal(at_.world, root_)) return solver_.truth(true);
    // In a flat cohort all borrowers are on one level, where priority and age decide.
    const bool is_flat = at_.table.holders[root_].height <= 1;
    return borrows_ && solver_.truth(!is_outranked || is_fair_ || !is_flat);
  }

  Term add_admissions(Cell cell) {
    const Term may_borrow = borrowers_may_precede(rivals_.outranked == Outranked::Everyone);
    const std::size_t first = amounts_.size();

    std::vector<Term> conditions;
    for (const QueueId queue : model_.queues()) {
      if (!is_rival(at_.table.queues[queue].holder) || !rivals_.admitted(queue)) continue;
      const Habits& habits = at_.world.tenancy(queue).habits;
      const bool is_outranked =
          rivals_.outranked >= (habits.borrows ? Outranked::Everyone : Outranked::ThoseThatCannotBorrow);
      if (is_outranked && ignores_priority_.is_false()) continue;
      const std::size_t before = amounts_.size();
      conditions.push_back(book(queue, cell, may_borrow || solver_.truth(habits.overshoots), true));
      if (is_outranked && amounts_.size() > before)
        conditions.push_back(ignores_priority_ || equals(amounts_.back(), {}));
    }
    for (const HolderId cohort : model_.crowds()) {
      const Capacity crowd = is_rival(cohort) ? model_.crowd_capacity(cohort, cell) : Capacity();
      Capacity::Group group = crowd.of(Bookers::All);
      if (ignores_priority_.is_false() && rivals_.outranked != Outranked::Nobody)
        group = rivals_.outranked == Outranked::Everyone ? Capacity::Group() : crowd.borrowers;
      conditions.push_back(
          book(cohort, group, may_borrow || solver_.truth(crowd.overshooting_queues.is_positive())));
    }
    conditions.push_back(model_.respects_limits(cell, extra_));
    const Term is_booked = solver_.sum(std::span(amounts_).subspan(first)) > Amount();

    precedences_.push_back(is_booked && solver_.all(conditions));
    return solver_.all(conditions);
  }

  Term add_reservations(Cell cell) {
    const Term may_borrow = borrowers_may_precede(false);
    std::vector<Term> conditions;
    for (const QueueId queue : model_.queues()) {
      if (is_rival(at_.table.queues[queue].holder) &&
          at_.world.tenancy(queue).habits.is_among(*rivals_.reserving))
        conditions.push_back(book(queue, cell, may_borrow, false));
    }
    for (const HolderId cohort : model_.crowds()) {
      if (is_rival(cohort))
        conditions.push_back(
            book(cohort, model_.crowd_capacity(cohort, cell).of(*rivals_.reserving), may_borrow));
    }
    return solver_.all(conditions);
  }

  Term new_booking(HolderId holder, Amount most) {
    const Term amount = amounts_.emplace_back(solver_.new_integer({}, std::min(most, beyond_any_usage)));
    extra_[holder] = extra_.contains(holder) ? extra_[holder] + amount : amount;
    return amount;
  }

  Term book(HolderId cohort, const Capacity::Group& crowd, Term may_borrow) {
    if (crowd.queues.is_zero() || (crowd.lent.is_zero() && may_borrow.is_false())) return solver_.truth(true);
    const Term amount = new_booking(cohort, beyond_any_usage);
    found_.wishes.push_back(equals(amount, {}));
    return may_borrow || amount <= crowd.lent;
  }

  Term book(QueueId queue, Cell cell, Term may_borrow, bool must_fit) {
    const HolderId holder = at_.table.queues[queue].holder;
    const Table::Slot& quota = model_.quota(holder, cell);
    // A booking within quota that is not lent takes nothing from the cohort.
    const bool takes_nothing = may_borrow.is_false() && quota.total == quota.kept &&
                               !extra_.contains(holder) && !quota.kept.is_unlimited();
    if (takes_nothing || !is_set(quota.holder)) return solver_.truth(true);
    const Term amount = new_booking(holder, may_borrow.is_false() ? quota.total : quota.ceiling);
    const Term is_nominal = model_.usage(holder, cell, extra_) <= quota.total;
    found_.bookings.push_back({queue, cell, amount});
    found_.wishes.push_back(
        implies(amount > Amount(),
                is_nominal && (amount <= model_.available(queue, cell)) == solver_.truth(must_fit)));
    return implies(amount > Amount(), has_head(queue, cell, amount) && (is_nominal || may_borrow));
  }

  /// That the queue has a workload which could be served before the claimant and book that much.
  Term has_head(QueueId queue, Cell cell, Term amount) {
    const auto is_ahead = [&](std::int32_t priority) {
      return ignores_priority_ || at_.claimant.priority() <= Amount(priority);
    };
    const auto* columns = model_.columns(queue);
    if (!columns) return is_ahead(at_.world.tenancy(queue).highest_priority);
    std::vector<Term> heads;
    for (const UsageModel::Column& column : *columns)
      heads.push_back(is_ahead(column.sample->spec.priority) && amount <= column.per_copy(cell));
    return solver_.any(heads);
  }

  Situation& at_;
  smt::Solver& solver_;
  UsageModel& model_;
  const Rivals& rivals_;
  bool is_fair_;
  HolderId root_;
  Term borrows_;
  Term ignores_priority_;
  /// For the cell in hand.
  UsageModel::Extra extra_;
  std::vector<Term> amounts_;
  std::vector<Term> precedences_;
  Overtaking found_;
};

}  // namespace

Overtaking model_overtaking(Situation& situation, const Rivals& rivals) {
  return Encoder(situation, rivals).run();
}

/// Fair sharing compares the two sides of a cohort, which in a deep tree are not the two queues.
bool order_respects_nominal(const World& world, HolderId root) {
  return !world.table().has_fair_sharing() || world.has_one_cohort(root);
}

}  // namespace kueuec::verifier
