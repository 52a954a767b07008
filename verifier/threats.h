#pragma once

// Every way in which a workload that fits its unused nominal quota can be left waiting, as a condition on one
// state. Each condition is implied by what it stands for, so if none can hold, the guarantee is proved.
// docs/verifier.md gives the argument.

#include <cstdint>
#include <vector>

#include "verifier/claimant.h"

namespace kueuec::verifier {

enum class Threat : std::uint8_t {
  /// Its quota is lent to workloads that it may not evict.
  Lent,
  /// A head of another queue reserves the room again in every cycle.
  Reserved,
  /// The scan settles on another flavor, where it must borrow and so cannot reclaim.
  Strays,
  /// It loses one turn, resumes its scan past its home, and is set aside.
  ScansPast,
  /// Preemptions go on for ever, and keep it from getting in or from staying.
  Churn,
};

/// What the other live queues of a tree can do to one queue.
struct Neighbours {
  Neighbours(const World& world, QueueId queue);

  std::vector<QueueId> all;
  /// Those whose head can go on reserving for ever.
  std::vector<QueueId> standing;
  bool some_preempts = false;
  bool some_reclaims = false;
  bool some_evicts_while_borrowing = false;
  /// Whether a head that is served before one within its nominal quota must be within its own too.
  bool order_respects_nominal = true;

  /// The queue and a few of them, to be modelled one by one.
  std::vector<QueueId> representatives_with(QueueId queue) const;
};

class Threats {
 public:
  /// What another queue's head books of one cell earlier in the same cycle.
  struct Booking {
    QueueId queue;
    Cell cell;
    Term amount;
  };

  struct Case {
    Threat threat;
    Term condition;
    /// What makes a model likelier to happen on the engine.
    std::vector<Term> wishes;
    std::vector<Booking> bookings;
  };

  Threats(const World& world, smt::Solver& solver, UsageModel& model, const Claimant& claimant, QueueId queue,
          const Neighbours& neighbours);

  /// Those that the policy does not rule out by itself, the simplest first.
  std::vector<Case> cases();
  /// That it fits at home, until the heads that are served before it have booked.
  Term is_overtaken() { return displacement(Threat::Churn, Bookers::All).condition; }
  /// Of the made-up workloads that borrow.
  Term borrower_priority() const { return borrower_priority_; }

 private:
  enum class Bookers : std::uint8_t { Standing, All };

  bool may_be(Term condition);
  bool may_preempt() const;
  Term is_short() const;
  Term may_stray() const;
  Term home_is_not_last() const;
  Term nothing_else_fits() const;
  Term is_exposed_up_to_path(HolderId holder, Cell cell);
  Term is_protected(Term victim_priority);
  Term has_no_victims(Cell cell);
  Term may_book(QueueId queue, Cell cell, Term amount);
  Term add_bookings(Cell cell, const std::function<bool(QueueId)>& books, bool must_fit,
                    UsageModel::Extra& extra, Case& found);
  Case displacement(Threat threat, Bookers bookers);

  void add_reserved(std::vector<Case>& cases);
  void add_strays(std::vector<Case>& cases);
  void add_scans_past(std::vector<Case>& cases);
  void add_churn(std::vector<Case>& cases);
  bool is_safe_once_admitted() const;

  const World& world_;
  const Table& table_;
  smt::Solver& solver_;
  UsageModel& model_;
  const Claimant& claimant_;
  QueueId queue_id_;
  const Table::Queue& queue_;
  const Neighbours& neighbours_;
  Term borrower_priority_;
};

}  // namespace kueuec::verifier
