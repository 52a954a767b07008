#include "verifier/threats.h"

namespace kueuec::verifier {
namespace {

using Option = Claimant::Option;
using Want = Claimant::Want;

bool may(const Table& table, QueueId queue, PreemptionScope scope) {
  return table.decision(queue, scope).allows_anything();
}

/// A queue that can always reclaim reserves nothing.
bool reserves(const Table& table, QueueId queue) {
  return !table.decision(queue, PreemptionScope::Borrowers).allows_everything;
}

/// A BestEffortFIFO head is set aside once all its scans end together, and two scans can stay out of step.
bool may_stay_head(const World& world, QueueId id) {
  const Table::Queue& queue = world.table().queues[id];
  const std::size_t scans = groups_with_a_choice(queue);
  return queue.is_strict() || scans > 1 ||
         (scans == 1 && std::ranges::any_of(world.tenancy(id).samples, &Sample::has_several_pod_sets));
}

bool is_on_path(const Table& table, HolderId holder, HolderId leaf) {
  while (is_set(leaf) && leaf != holder) leaf = table.holders[leaf].parent;
  return is_set(leaf);
}

}  // namespace

Neighbours::Neighbours(const World& world, QueueId queue) {
  const Table& table = world.table();
  for (const QueueId other : world.live_queues(table.holder_of(queue).root)) {
    // Fair sharing compares the two sides of a cohort, which in a deep tree are not the two queues.
    order_respects_nominal &= !table.has_fair_sharing() || table.holder_of(other).depth <= 1;
    if (other == queue) continue;
    all.push_back(other);
    if (reserves(table, other) && may_stay_head(world, other)) standing.push_back(other);
    some_reclaims |= may(table, other, PreemptionScope::Borrowers);
    some_preempts |= some_reclaims || may(table, other, PreemptionScope::Own);
    some_evicts_while_borrowing |= table.may_evict_to_borrow(other);
  }
}

std::vector<QueueId> Neighbours::representatives_with(QueueId queue) const {
  constexpr std::size_t few = 4;
  std::vector<QueueId> chosen(all.begin(),
                              all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), few)));
  chosen.append_range(std::span(standing).first(std::min(standing.size(), few)));
  chosen.push_back(queue);
  return chosen;
}

Threats::Threats(const World& world, smt::Solver& solver, UsageModel& model, const Claimant& claimant,
                 QueueId queue, const Neighbours& neighbours)
    : world_(world),
      table_(world.table()),
      solver_(solver),
      model_(model),
      claimant_(claimant),
      queue_id_(queue),
      queue_(table_.queues[queue]),
      neighbours_(neighbours),
      borrower_priority_(new_priority(solver)) {}

bool Threats::may_be(Term condition) { return solver_.ask(condition) != smt::Answer::Impossible; }

bool Threats::may_preempt() const {
  return may(table_, queue_id_, PreemptionScope::Own) || may(table_, queue_id_, PreemptionScope::Borrowers);
}

Term Threats::is_short() const {
  return claimant_.some([](const Option& option) { return option.is_home && !option.fits; });
}

/// An alternative within nominal quota is a home in some other model, so only the others need saying.
Term Threats::may_stray() const {
  return claimant_.some(
      [](const Option& option) { return option.is_alternative && !option.is_within_nominal; });
}

Term Threats::home_is_not_last() const {
  return claimant_.some(
      [&](const Option& option) { return option.is_home && solver_.truth(!option.is_last()); });
}

Term Threats::nothing_else_fits() const {
  return !claimant_.some([](const Option& option) { return option.is_alternative && option.fits; });
}

/// That a holder borrows the cell, and so does each cohort above it that is not also above the claimant.
Term Threats::is_exposed_up_to_path(HolderId holder, Cell cell) {
  std::vector<Term> borrowing;
  for (; !is_on_path(table_, holder, queue_.holder); holder = table_.holders[holder].parent)
    borrowing.push_back(model_.borrows(holder, cell));
  return solver_.all(borrowing);
}

Term Threats::is_protected(Term victim_priority) {
  const Term queue_time_gap = solver_.new_integer(Amount(-1), Amount(1));
  return !allows(solver_, table_.decision(queue_id_, PreemptionScope::Borrowers), claimant_.priority(),
                 victim_priority, queue_time_gap);
}

/// A greedy search fails only by reaching a state in which no candidate is left. That state is within the
/// limits like any other, so it is enough to describe it.
Term Threats::has_no_victims(Cell cell) {
  // The search that picks the victims leaves `pods` out.
  if (cell.resource == table_.pods || !may(table_, queue_id_, PreemptionScope::Borrowers))
    return solver_.truth(true);
  const Term anyone_may_be_protected = is_protected(borrower_priority_);
  std::vector<Term> safe;
  for (const QueueId other : model_.queues()) {
    if (other == queue_id_) continue;
    std::vector<Term> protections;
    if (const auto* columns = model_.columns(other)) {
      for (const UsageModel::Column& column : *columns) {
        if (column.per_copy(cell).is_zero()) continue;
        protections.push_back(equals(column.copies, {}) ||
                              is_protected(solver_.constant(Amount(column.sample->spec.priority))));
      }
    } else {
      protections.push_back(anyone_may_be_protected);
    }
    safe.push_back(!is_exposed_up_to_path(table_.queues[other].holder, cell) || solver_.all(protections));
  }
  for (const auto& [cohort, crowd] : model_.crowds()) {
    Amount lent;
    for (const HolderId member : crowd)
      lent += model_.quota(member, cell).total - model_.quota(member, cell).kept;
    safe.push_back(!is_exposed_up_to_path(cohort, cell) || anyone_may_be_protected ||
                   model_.crowd_draw(cohort, cell) <= lent);
  }
  return solver_.all(safe);
}

/// That the queue has a workload which could be served before the claimant and book that much.
Term Threats::may_book(QueueId queue, Cell cell, Term amount) {
  const auto* columns = model_.columns(queue);
  if (!columns) return solver_.truth(table_.find_quota(table_.queues[queue].holder, cell) != nullptr);
  std::vector<Term> heads;
  for (const UsageModel::Column& column : *columns) {
    const Term is_ahead = solver_.truth(table_.has_fair_sharing()) ||
                          claimant_.priority() <= Amount(column.sample->spec.priority);
    heads.push_back(is_ahead && amount <= column.per_copy(cell));
  }
  return solver_.any(heads);
}

/// Adds to `extra` a booking by each queue that `books`, and returns what they must satisfy.
Term Threats::add_bookings(Cell cell, const std::function<bool(QueueId)>& books, bool must_fit,
                           UsageModel::Extra& extra, Case& found) {
  // An admission's level is measured one cell at a time, and evicting its own for several cells can leave it
  // borrowing.
  const auto stays_nominal = [&](QueueId queue) {
    const std::vector<Table::Group>& groups = table_.queues[queue].groups;
    const bool has_one_resource = groups.size() == 1 && groups.front().resources.size() == 1;
    return neighbours_.order_respects_nominal &&
           (!must_fit || has_one_resource || table_.has_fair_sharing() ||
            !may(table_, queue, PreemptionScope::Own));
  };
  std::vector<Term> conditions;
  const auto add = [&](HolderId holder, Term amount) {
    extra[holder] = extra.contains(holder) ? extra[holder] + amount : amount;
  };
  for (const QueueId queue : model_.queues()) {
    if (queue == queue_id_ || !books(queue)) continue;
    const HolderId holder = table_.queues[queue].holder;
    const Table::Slot& quota = model_.quota(holder, cell);
    // A booking within quota that is not lent takes nothing from the cohort.
    if (stays_nominal(queue) && quota.total == quota.kept && !extra.contains(holder) &&
        !quota.kept.is_unlimited())
      continue;
    const Term amount = solver_.new_integer(
        {}, std::min(stays_nominal(queue) ? quota.total : quota.ceiling, beyond_any_usage));
    add(holder, amount);
    const Term is_nominal = model_.usage(holder, cell, extra) <= quota.total;
    conditions.push_back(
        implies(amount > Amount(),
                may_book(queue, cell, amount) && (is_nominal || solver_.truth(!stays_nominal(queue)))));
    found.bookings.push_back({queue, cell, amount});
    found.wishes.push_back(
        implies(amount > Amount(),
                is_nominal && (amount <= model_.available(queue, cell)) == solver_.truth(must_fit)));
  }
  for (const auto& [cohort, crowd] : model_.crowds()) {
    Amount most;
    for (const HolderId member : crowd) {
      model_.for_each_live_queue(member, [&](QueueId queue) {
        const Table::Slot& quota = model_.quota(table_.queues[queue].holder, cell);
        if (books(queue)) most += stays_nominal(queue) ? quota.total - quota.kept : Amount::unlimited();
      });
    }
    if (most.is_zero()) continue;
    const Term amount = solver_.new_integer({}, std::min(most, beyond_any_usage));
    add(cohort, amount);
    found.wishes.push_back(equals(amount, {}));
  }
  if (must_fit) conditions.push_back(model_.respects_limits(cell, extra));
  return solver_.all(conditions);
}

/// It fits at home, with any victims of its own gone, until the heads before it have booked.
Threats::Case Threats::displacement(Threat threat, Bookers bookers) {
  Case found{threat};
  const auto reserves_now = [&](QueueId queue) {
    return bookers == Bookers::All ? reserves(table_, queue)
                                   : std::ranges::binary_search(neighbours_.standing, queue);
  };
  found.condition = !is_short() && claimant_.some_home_cell([&](const Want& want) {
    UsageModel::Extra extra;
    const Term admissions =
        add_bookings(want.cell, [&](QueueId) { return bookers == Bookers::All; }, true, extra, found);
    const Term reservations = add_bookings(want.cell, reserves_now, false, extra, found);
    if (extra.empty()) return solver_.truth(false);
    return admissions && reservations &&
           want.amount > or_zero_if_negative(model_.available(queue_id_, want.cell, extra));
  });
  for (const Booking& booking : found.bookings) found.wishes.push_back(equals(booking.amount, {}));
  for (const Booking& booking : found.bookings)
    found.wishes.push_back(
        solver_.is_multiple(booking.amount, round_unit(table_.resources[booking.cell.resource])));
  return found;
}

void Threats::add_reserved(std::vector<Case>& cases) {
  if (neighbours_.standing.empty()) return;
  cases.push_back(displacement(Threat::Reserved, Bookers::Standing));
  // Borrowing puts it behind every head, and it may never get round to trying at home.
  cases.push_back(
      {Threat::Reserved, may_stray() && (is_short() || solver_.truth(groups_with_a_choice(queue_) > 1))});
}

void Threats::add_strays(std::vector<Case>& cases) {
  // With only its own workloads to evict, what works for each cell alone works for all together.
  if (!may_preempt() || (neighbours_.all.empty() && !queue_.covers_pods)) return;
  const Term strays = claimant_.some([&](const Option& option) {
    return option.is_alternative && !option.is_within_nominal &&
           (!option.fits || claimant_.groups_asked() > Amount(1));
  });
  const Term looks_reclaimable = claimant_.some([&](const Option& option) {
    std::vector<Term> cells;
    cells.reserve(option.wants.size());
    for (const Want& want : option.wants) cells.push_back(want.is_available || want.is_within_nominal);
    return option.is_alternative && !option.is_within_nominal && solver_.all(cells) &&
           solver_.truth(!option.is_last());
  });
  cases.push_back({Threat::Strays,
                   strays && (claimant_.resources_asked() > Amount(1) || solver_.truth(queue_.covers_pods)) &&
                       (is_short() || solver_.truth(queue_.when_preempting == ScanChoice::Stop)),
                   {nothing_else_fits(), looks_reclaimable}});
}

void Threats::add_scans_past(std::vector<Case>& cases) {
  if (queue_.is_strict() || neighbours_.all.empty() || groups_with_a_choice(queue_) == 0) return;
  Case displaced = displacement(Threat::ScansPast, Bookers::All);
  displaced.condition = displaced.condition && home_is_not_last();
  cases.push_back(std::move(displaced));

  // It can also lose its turn away from home: on a later flavor, in another group, to a head that has the
  // same victim, or before there was room for it, which a neighbour's preemption or a later event then made.
  const Term stops_later = claimant_.some([&](const Option& option) {
    return option.is_alternative && solver_.truth(!option.is_last() && option.position > 0);
  });
  const bool shares_victims = neighbours_.some_preempts && may_preempt() &&
                              (queue_.when_preempting == ScanChoice::Stop || queue_.groups.size() > 1);
  const bool may_be_evicted = neighbours_.some_reclaims && may_borrow(table_, queue_id_);
  cases.push_back({Threat::ScansPast,
                   home_is_not_last() && ((is_short() && (stops_later || solver_.truth(shares_victims))) ||
                                          (may_stray() && (claimant_.groups_asked() > Amount(1) ||
                                                           solver_.truth(!neighbours_.standing.empty()))) ||
                                          solver_.truth(may_be_evicted))});
}

/// Between two queues, one that never evicts in order to borrow has no use for a victim that is within its
/// quota.
bool Threats::is_safe_once_admitted() const {
  return !neighbours_.some_reclaims ||
         (neighbours_.all.size() == 1 && !neighbours_.some_evicts_while_borrowing &&
          !may(table_, queue_id_, PreemptionScope::Own) && groups_with_a_choice(queue_) == 0 &&
          !queue_.covers_pods && !table_.queues[neighbours_.all.front()].covers_pods &&
          std::ranges::none_of(world_.tenancy(queue_id_).samples, &Sample::is_elastic));
}

/// If preemptions may never end, it must be shown that this would make no difference.
void Threats::add_churn(std::vector<Case>& cases) {
  if (neighbours_.all.empty()) return;
  const Term has_alternative = claimant_.some([](const Option& option) { return option.is_alternative; });
  const Term preempts =
      is_short() || (has_alternative && solver_.truth(queue_.when_preempting == ScanChoice::Stop));
  if (!neighbours_.some_preempts && !(may_preempt() && may_be(preempts))) return;

  cases.push_back(displacement(Threat::Churn, Bookers::All));
  std::vector<Term> ways = {may_stray(), is_short() && solver_.truth(neighbours_.some_preempts &&
                                                                     (neighbours_.all.size() > 1 ||
                                                                      !neighbours_.order_respects_nominal))};
  if (!is_safe_once_admitted()) {
    for (const Table::Quota& quota : table_.holder_of(queue_id_).quotas)
      ways.push_back(model_.borrows(queue_.holder, quota.cell));
  }
  cases.push_back({Threat::Churn, solver_.any(ways)});
}

std::vector<Threats::Case> Threats::cases() {
  const Term is_lent = claimant_.some_home_cell(
      [&](const Want& want) { return !want.is_available && has_no_victims(want.cell); });
  const Term is_for_want_of_pods = claimant_.some_home_cell([&](const Want& want) {
    return !want.is_available && solver_.truth(want.cell.resource == table_.pods);
  });
  // One victim is always found, so a single missing pod is no trouble.
  const Term lacks_several_pods = claimant_.some_home_cell([&](const Want& want) {
    return solver_.truth(want.cell.resource == table_.pods) &&
           want.amount - model_.available(queue_id_, want.cell) > Amount(1);
  });
  std::vector<Case> cases = {
      {Threat::Lent,
       is_lent,
       {!is_for_want_of_pods, implies(is_for_want_of_pods, lacks_several_pods), nothing_else_fits()}}};
  add_reserved(cases);
  add_strays(cases);
  add_scans_past(cases);
  add_churn(cases);
  return cases;
}

}  // namespace kueuec::verifier
