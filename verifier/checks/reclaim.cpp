// reclaim: a queue cannot get back its nominal quota of one resource, because the workload must borrow
// another.

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/proofs/situation.h"
#include "verifier/search/staging.h"
#include "verifier/stage/cheated.h"
#include "verifier/stage/refusal.h"
#include "verifier/stage/story.h"

namespace kueuec::verifier {
namespace {

using Want = Claimant::Want;

class Checker {
 public:
  Checker(Rehearsal& rehearsal, QueueId queue, ResourceId resource)
      : rehearsal_(rehearsal),
        world_(rehearsal.world()),
        table_(world_.table()),
        queue_(queue),
        resource_(resource) {}

  void run(Result& result) {
    const std::string claim = result.message =
        fmt::format("queue `{}` can reclaim {} while it borrows other resources", table_.name_of(queue_),
                    table_.resources[resource_]);
    const Tenancy& tenancy = world_.tenancy(queue_);
    if (const std::string& doubt = world_.doubt_about(table_.holder_of(queue_).root); !doubt.empty()) {
      leave_in_doubt(result, claim, doubt);
      return;
    }
    // Under fair sharing, the right to evict rests on the resources that are short, and on no others.
    if ((table_.has_fair_sharing() && !may_refuse_whatever_it_may_evict()) || !tenancy.habits.borrows) return;

    const bool by_sample = std::ranges::any_of(tenancy.samples, [&](const Sample* sample) {
      return sample->is_let_in && is_covered(table_, queue_, sample->spec) && refute(sample);
    });
    if (by_sample || (!tenancy.is_narrowed && (is_plainly_refused() || refute(nullptr))) || search()) {
      show(result);
    } else if (is_open_) {
      leave_in_doubt(result, claim,
                     "its quota allows a job to be refused, but no run was found in which one is");
    }
  }

 private:
  /// A flavor is as good as its worst cell, and by this preference one that borrows is worse than one that
  /// needs victims. Rules, for their part, can answer otherwise for a job that asks for more.
  bool may_refuse_whatever_it_may_evict() const {
    using enum Attribute;
    const Table::Ways& ways = table_.ways_around(queue_);
    return table_.queues[queue_].preference != FlavorPreference::Borrowing || ways.has(Verb::Reserve) ||
           ways.has(Verb::Flavors) || ways.tells_alike_apart || ways.asks(Borrowing) || ways.asks(Request) ||
           ways.asks(Pods);
  }

  const Table::Slot& slot_of(Cell cell) const {
    return table_.slots[table_.find_slot(table_.queues[queue_].holder, cell)];
  }

  /// Others borrow all there is of it, and a job then asks for a little of it and too much of something else.
  bool is_plainly_refused() {
    if (!world_.options().refutes) return false;
    std::vector<Cell> cells = cells_worth_telling(table_, queue_);
    const Amount unit = round_unit(table_.resources[resource_]);
    const auto own = std::ranges::find_if(cells, [&](Cell cell) {
      return cell.resource == resource_ && slot_of(cell).kept.is_zero() && slot_of(cell).total >= unit;
    });
    if (own == cells.end()) return false;
    const Cell lent = *own;
    std::ranges::stable_partition(cells, [&](Cell cell) { return slot_of(cell).total.is_zero(); });
    const auto too_much = [&](Cell cell) {
      return slot_of(cell).total + round_unit(table_.resources[cell.resource]);
    };
    const auto other = std::ranges::find_if(cells, [&](Cell cell) {
      const bool goes_with_it = cell.flavor == lent.flavor || table_.queues[queue_].group_of(cell.resource) !=
                                                                  table_.queues[queue_].group_of(resource_);
      return cell.resource != resource_ && goes_with_it && !too_much(cell).is_unlimited() &&
             too_much(cell) <= slot_of(cell).ceiling;
    });
    // From a cohort further away it could reclaim by its own cohort's right.
    std::vector<QueueId> borrowers = neighbours_of(world_, queue_);
    std::ranges::stable_partition(borrowers, [&](QueueId borrower) {
      return table_.holder_of(borrower).parent == table_.holder_of(queue_).parent;
    });
    rehearsal_.reset();
    if (other == cells.end() || !have_borrowed(rehearsal_, queue_, lent, unit, borrowers, 0)) return false;
    const bool may_evict_equals = table_.decision(queue_, PreemptionScope::Borrowers).allows({0, 0, -1});
    rehearsal_.step(
        {make_job(world_, queue_, {{lent, unit}, {*other, too_much(*other)}}, may_evict_equals ? 0 : 100)});
    return find_refusal(rehearsal_, queue_, resource_).has_value();
  }

  /// That some neighbour can have a workload that it may evict, though not while it borrows.
  static Term has_unreachable_victim(Situation& at) {
    std::vector<Term> priorities;
    const auto add = [&](Term priority) {
      priorities.push_back(!at.is_protected(priority) &&
                           at.is_protected(priority, PreemptionScope::BorrowersWhileBorrowing));
    };
    bool may_be_anything = !at.model.crowds().empty();
    for (const QueueId other : at.model.queues()) {
      const std::vector<UsageModel::Column>* columns = at.model.columns(other);
      if (other == at.claim.queue) continue;
      may_be_anything |= columns == nullptr;
      for (const UsageModel::Column& column :
           columns ? std::span(*columns) : std::span<const UsageModel::Column>()) {
        add(at.solver.constant(Amount(column.sample->spec.priority)));
        priorities.back() = priorities.back() && column.copies > Amount();
      }
    }
    if (may_be_anything) add(at.borrower_priority);
    return at.solver.any(priorities);
  }

  bool refute(const Sample* sample) {
    const HolderId holder = table_.queues[queue_].holder;
    Situation at(world_, {.queue = queue_, .owner = holder, .sample = sample, .borrows_what_is_free = true});
    const Term is_lent = at.claimant.some_home_cell([&](const Want& want) {
      return at.solver.truth(want.cell.resource == resource_) && !want.is_available;
    });
    const auto borrows_beyond = [&](HolderId owner) {
      return at.claimant.some_home_cell([&](const Want& want) {
        return at.solver.truth(want.cell.resource != table_.pods) && want.amount > Amount() &&
               want.amount > at.model.available_under(owner, queue_, want.cell);
      });
    };
    Term condition = is_lent && borrows_beyond(holder) &&
                     (has_unreachable_victim(at) || at.solver.truth(may_refuse_whatever_it_may_evict()));
    if (!at.solver.may_hold(condition)) return false;
    is_open_ = true;

    std::vector<Term> wishes = {!at.claimant.some(
        [](const Claimant::Option& option) { return option.is_alternative && option.fits; })};
    // A cohort that stays within its quota has the same right as a queue.
    for (HolderId above = table_.holders[holder].parent; is_set(table_.holders[above].parent);
         above = table_.holders[above].parent)
      wishes.push_back(borrows_beyond(above));
    wishes.append_range(at.wishes());
    constexpr int max_models = 3;
    for (int count = 0; count < max_models && world_.options().refutes &&
                        at.solver.ask(condition, wishes) == smt::Answer::Possible;
         ++count) {
      at.stage(rehearsal_);
      rehearsal_.step({at.claimant.job(true)});
      if (find_refusal(rehearsal_, queue_, resource_)) return true;
      condition = condition && !at.claimant.is_home_as_in_model();
    }
    return false;
  }

  /// For what Z3 leaves open and its models do not show.
  bool search() {
    if (!is_open_ || !world_.options().refutes) return false;
    std::vector<QueueId> queues = {queue_};
    queues.append_range(neighbours_of(world_, queue_));
    return stumble_upon(rehearsal_, queues, table_.queues.size(),
                        [&] { return find_refusal(rehearsal_, queue_, resource_).has_value(); });
  }

  void show(Result& result) {
    rehearsal_.shrink([&] { return find_refusal(rehearsal_, queue_, resource_).has_value(); });
    const Refusal refusal = *find_refusal(rehearsal_, queue_, resource_);
    const std::string& own = table_.resources[resource_];
    const std::string& other = table_.resources[refusal.borrowed.resource];
    const Table::Quota& quota = *table_.find_quota(table_.queues[queue_].holder, refusal.borrowed);
    const bool is_taken_to_fit = rehearsal_.explain(refusal.job).cause == Explanation::Cause::TakenToFit;
    show_violation(
        rehearsal_,
        fmt::format("Its {} is within the queue's own quota, and lent. But it must also borrow {}, and {}.",
                    own, other,
                    is_taken_to_fit
                        ? "a queue that prefers preempting then takes it to fit, and never preempts"
                        : "a job that borrows may not reclaim"),
        result);
    result.message = fmt::format("queue `{}` cannot reclaim its {} for a job that borrows {}",
                                 table_.name_of(queue_), own, other);
    result.causes = {{quota.nominal.span, fmt::format("beyond this, a job borrows {}", other)}};
    for (const Span rule : table_.queues[queue_].right(PreemptionScope::Borrowers).rules) {
      if (!is_taken_to_fit) result.causes.push_back({rule, "this is only for jobs that borrow nothing"});
    }
    // Any queue that borrows can be sent a job that is too large. That is news only if its own jobs are.
    if (!rehearsal_.script().jobs[refusal.job].sample && quota.nominal.value.is_positive())
      result.level = Level::Note;
    result.cause = result.level == Level::Note ? "larger than its quota"
                                               : table_.holders[table_.holder_of(queue_).root].name;
  }

  Rehearsal& rehearsal_;
  const World& world_;
  const Table& table_;
  QueueId queue_;
  ResourceId resource_;
  bool is_open_ = false;
};

void check(Rehearsal& rehearsal, QueueId queue, std::vector<Result>& results) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  const Table::Holder& holder = table.holder_of(queue);
  if (!world.tenancy(queue).is_live || !is_set(holder.parent) ||
      !table.decision(queue, PreemptionScope::Borrowers).allows_anything())
    return;
  std::vector<ResourceId> owned;
  bool has_several = false;
  const std::vector<Cell> cells = cells_worth_telling(table, queue);
  for (const Cell cell : cells) {
    has_several |= cell.resource != cells.front().resource;
    if (table.find_quota(table.queues[queue].holder, cell)->nominal.value.is_positive() &&
        !std::ranges::contains(owned, cell.resource))
      owned.push_back(cell.resource);
  }
  for (const ResourceId resource : has_several ? owned : std::vector<ResourceId>()) {
    std::string subject = fmt::format("{}:{}", holder.name, table.resources[resource]);
    if (!world.asks_about(subject)) continue;
    Checker(rehearsal, queue, resource)
        .run(results.emplace_back(Check::Reclaim, SubjectKind::Resource, std::move(subject), holder.span,
                                  Verdict::Proved, Level::Warning));
  }
}

}  // namespace

void check_reclaim(Crew& crew, Report& report) {
  const auto task = [](std::size_t index, Rehearsal& rehearsal, std::vector<Result>& results) {
    check(rehearsal, static_cast<QueueId>(index), results);
  };
  crew.share(Check::Reclaim, crew.world().table().queues.size(), task, report);
}

}  // namespace kueuec::verifier
