#include "verifier/proofs/overtaking.h"

namespace kueuec::verifier {
namespace {

class Encoder {
 public:
  Encoder(SymbolicState& state, const Rivals& rivals)
      : at_(state),
        solver_(state.solver),
        model_(state.model),
        rivals_(rivals),
        is_fair_(state.table.has_fair_sharing()),
        root_(state.table.quota_node_of(state.claim.queue).root),
        borrows_(solver_.truth(rivals.was_borrowing) || state.pending.borrows()),
        ignores_priority_(priority_may_not_decide()) {}

  Overtaking run() && {
    found_.condition =
        !at_.is_short() && at_.pending.some_home_flavor_resource([&](const SymbolicWorkload::Want& want) {
          extra_.clear();
          const Term admissions =
              rivals_.admitted ? add_admissions(want.flavor_resource) : solver_.truth(true);
          const Term reservations =
              rivals_.reserving ? add_reservations(want.flavor_resource) : solver_.truth(true);
          if (extra_.empty()) return solver_.truth(false);
          return admissions && reservations &&
                 want.amount >
                     or_zero_if_negative(model_.available(at_.claim.queue, want.flavor_resource, extra_));
        });
    found_.is_preceded = solver_.any(precedences_);
    for (const Overtaking::Booking& booking : found_.bookings)
      found_.wishes.push_back(equals(booking.amount, {}));
    for (const Overtaking::Booking& booking : found_.bookings)
      found_.wishes.push_back(solver_.is_multiple(
          booking.amount, round_unit(at_.table.resources[booking.flavor_resource.resource])));
    return std::move(found_);
  }

 private:
  /// Of a queue, or of the aggregate under a cohort.
  bool is_rival(QuotaNodeId quota_node) const {
    return !is_on_path(at_.table, rivals_.are_outsiders ? at_.claim.owner : at_.queue.quota_node, quota_node);
  }

  /// That a head of lower priority may be served before the pending workload.
  Term priority_may_not_decide() {
    std::vector<Term> reasons = {borrows_, solver_.truth(!order_respects_nominal(at_.context, root_)),
                                 solver_.truth(at_.table.quota_nodes[root_].rule_summary.has(Verb::Boost))};
    const bool can_borrow = at_.context.traffic(at_.claim.queue).summary.borrows;
    // Nobody has a lower share than a queue that borrows nothing.
    for (const Table::Quota& quota : is_fair_&& can_borrow
                                         ? std::span(at_.table.quota_node_of(at_.claim.queue).quotas)
                                         : std::span<const Table::Quota>())
      reasons.push_back(model_.borrows(at_.queue.quota_node, quota.flavor_resource));
    // Shares are taken while the victims still run.
    reasons.push_back(solver_.truth(is_fair_ && rivals_.admitted && can_borrow));
    return solver_.any(reasons);
  }

  /// That a head which borrows may be served before the pending workload.
  Term borrowers_may_precede(bool is_outranked) const {
    if (!order_respects_nominal(at_.context, root_)) return solver_.truth(true);
    // In a flat cohort all borrowers are on one level, where priority and age decide.
    const bool is_flat = at_.table.quota_nodes[root_].height <= 1;
    return borrows_ && solver_.truth(!is_outranked || is_fair_ || !is_flat);
  }

  Term add_admissions(FlavorResource flavor_resource) {
    const Term may_borrow = borrowers_may_precede(rivals_.outranked == Outranked::Everyone);
    const std::size_t first = amounts_.size();

    std::vector<Term> conditions;
    for (const QueueId queue : model_.queues()) {
      if (!is_rival(at_.table.queues[queue].quota_node) || !rivals_.admitted(queue)) continue;
      const QueueSummary& summary = at_.context.traffic(queue).summary;
      const bool is_outranked =
          rivals_.outranked >= (summary.borrows ? Outranked::Everyone : Outranked::ThoseThatCannotBorrow);
      if (is_outranked && ignores_priority_.is_false()) continue;
      const std::size_t before = amounts_.size();
      conditions.push_back(
          book(queue, flavor_resource, may_borrow || solver_.truth(summary.overshoots), true));
      if (is_outranked && amounts_.size() > before)
        conditions.push_back(ignores_priority_ || equals(amounts_.back(), {}));
    }
    for (const QuotaNodeId cohort : model_.summarised()) {
      const Capacity siblings =
          is_rival(cohort) ? model_.siblings_capacity(cohort, flavor_resource) : Capacity();
      Capacity::Group group = siblings.of(Bookers::All);
      if (ignores_priority_.is_false() && rivals_.outranked != Outranked::Nobody)
        group = rivals_.outranked == Outranked::Everyone ? Capacity::Group() : siblings.borrowers;
      conditions.push_back(
          book(cohort, group, may_borrow || solver_.truth(siblings.overshooting_queues.is_positive())));
    }
    conditions.push_back(model_.respects_limits(flavor_resource, extra_));
    const Term is_booked = solver_.sum(std::span(amounts_).subspan(first)) > Amount();

    precedences_.push_back(is_booked && solver_.all(conditions));
    return solver_.all(conditions);
  }

  Term add_reservations(FlavorResource flavor_resource) {
    const Term may_borrow = borrowers_may_precede(false);
    std::vector<Term> conditions;
    for (const QueueId queue : model_.queues()) {
      if (is_rival(at_.table.queues[queue].quota_node) &&
          at_.context.traffic(queue).summary.is_among(*rivals_.reserving))
        conditions.push_back(book(queue, flavor_resource, may_borrow, false));
    }
    for (const QuotaNodeId cohort : model_.summarised()) {
      if (is_rival(cohort))
        conditions.push_back(book(
            cohort, model_.siblings_capacity(cohort, flavor_resource).of(*rivals_.reserving), may_borrow));
    }
    return solver_.all(conditions);
  }

  Term new_booking(QuotaNodeId quota_node, Amount most) {
    const Term amount = amounts_.emplace_back(solver_.new_integer({}, std::min(most, beyond_any_usage)));
    extra_[quota_node] = extra_.contains(quota_node) ? extra_[quota_node] + amount : amount;
    return amount;
  }

  Term book(QuotaNodeId cohort, const Capacity::Group& siblings, Term may_borrow) {
    if (siblings.queues.is_zero() || (siblings.lent.is_zero() && may_borrow.is_false()))
      return solver_.truth(true);
    const Term amount = new_booking(cohort, beyond_any_usage);
    found_.wishes.push_back(equals(amount, {}));
    return may_borrow || amount <= siblings.lent;
  }

  Term book(QueueId queue, FlavorResource flavor_resource, Term may_borrow, bool must_fit) {
    const QuotaNodeId quota_node = at_.table.queues[queue].quota_node;
    const Table::Slot& quota = model_.quota(quota_node, flavor_resource);
    // A booking within quota that is not lent takes nothing from the cohort.
    const bool takes_nothing = may_borrow.is_false() && quota.total == quota.local_quota &&
                               !extra_.contains(quota_node) && !quota.local_quota.is_unlimited();
    if (takes_nothing || !is_set(quota.quota_node)) return solver_.truth(true);
    const Term amount =
        new_booking(quota_node, may_borrow.is_false() ? quota.total : quota.potential_available);
    const Term is_nominal = model_.usage(quota_node, flavor_resource, extra_) <= quota.total;
    found_.bookings.push_back({queue, flavor_resource, amount});
    found_.wishes.push_back(implies(
        amount > Amount(),
        is_nominal && (amount <= model_.available(queue, flavor_resource)) == solver_.truth(must_fit)));
    return implies(amount > Amount(), has_head(queue, flavor_resource, amount) && (is_nominal || may_borrow));
  }

  /// That the queue has a workload which could be served before the pending workload and book that much.
  Term has_head(QueueId queue, FlavorResource flavor_resource, Term amount) {
    const auto is_ahead = [&](std::int32_t priority) {
      return ignores_priority_ || at_.pending.priority() <= Amount(priority);
    };
    const auto* columns = model_.columns(queue);
    if (!columns) return is_ahead(at_.context.traffic(queue).highest_priority);
    std::vector<Term> heads;
    for (const UsageModel::Column& column : *columns)
      heads.push_back(is_ahead(column.sample->spec.priority) && amount <= column.per_copy(flavor_resource));
    return solver_.any(heads);
  }

  SymbolicState& at_;
  smt::Solver& solver_;
  UsageModel& model_;
  const Rivals& rivals_;
  bool is_fair_;
  QuotaNodeId root_;
  Term borrows_;
  Term ignores_priority_;
  /// For the flavor resource in hand.
  UsageModel::Extra extra_;
  std::vector<Term> amounts_;
  std::vector<Term> precedences_;
  Overtaking found_;
};

}  // namespace

Overtaking model_overtaking(SymbolicState& state, const Rivals& rivals) {
  return Encoder(state, rivals).run();
}

/// Fair sharing compares the two sides of a cohort, which in a deep tree are not the two queues.
bool order_respects_nominal(const VerificationContext& context, QuotaNodeId root) {
  return !context.table().has_fair_sharing() || context.has_one_cohort(root);
}

}  // namespace kueuec::verifier
