#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <llvm/ADT/SmallVector.h>

#include "verifier/simulation/dry_run.h"

namespace kueuec::verifier {

/// Every cycle that the engine can run in a small tree of narrowed queues.
///
/// A state is only what runs. Whatever else a cycle depends on is tried in every way: each queue's head,
/// where its scans resume, the order of heads and of victims that have one priority, and which victims are
/// newer than the head. So the graph holds all that any number of workloads can do, in any order, and it is
/// the engine itself that says what that is.
struct CycleGraph {
  /// Samples of one queue that the engine cannot tell apart, with so many of their pods finished.
  enum class KindId : std::uint32_t {};
  /// A kind, and where its scans resume.
  enum class HeadId : std::uint32_t {};
  /// A kind, and the quota that a copy of it was given.
  enum class HoldingId : std::uint32_t {};
  enum class StateId : std::uint32_t {};

  struct Kind {
    PreparedJob prepared;
    /// Of its queue, in `queues`.
    std::size_t position;
    /// The first starts every scan afresh.
    std::vector<HeadId> heads;
  };

  struct Head {
    KindId kind;
    ScanPositions scans;
  };

  struct Holding {
    KindId kind;
    Admission admission;
    /// Unless timing is instant, a victim holds its quota until it stops, which is one of the `endings`.
    bool is_evicted = false;
  };

  struct Turn {
    /// Unset if the queue has no head, or one that makes no difference to the others.
    HeadId head = no_id<HeadId>;
    TurnResult result = TurnResult::None;
    /// What it is at its next turn. Unset if it is admitted.
    HeadId next = no_id<HeadId>;

    bool is_admitted() const { return is_set(head) && !is_set(next); }
    auto operator<=>(const Turn&) const = default;
  };

  struct Victim {
    HoldingId holding;
    /// Its own queue's head, of the same priority, evicts it for being newer.
    bool is_by_age = false;

    auto operator<=>(const Victim&) const = default;
  };

  struct Round {
    /// One for each queue.
    std::vector<Turn> turns;
    std::vector<Victim> victims;
    StateId after;

    auto operator<=>(const Round&) const = default;
  };

  struct State {
    /// Sorted.
    std::vector<HoldingId> running;
    std::vector<Round> rounds;
    /// The turns of the heads that make no difference to the others here.
    std::map<HeadId, Turn> idle;
    /// Where the end of each holding leads.
    std::map<HoldingId, StateId> endings;
    /// The same for the end of one of its pods.
    std::vector<std::pair<HoldingId, StateId>> pod_endings;
    /// Each kind that fits unused nominal quota here, with the queue or cohort that has it.
    std::vector<std::pair<KindId, QuotaNodeId>> entitled;
  };

  /// Nothing if the tree is too large, or has something that a state does not capture.
  static std::optional<CycleGraph> build(Simulator& simulator, QuotaNodeId root);

  KindId kind_of(const Sample& sample) const;
  KindId kind_of(QueueId queue, const WorkloadSpec& spec) const;
  /// Those of its copies, whole or with some pods finished.
  std::vector<KindId> kinds_of(const Sample& sample) const;
  const Table::Queue& queue_at(std::size_t position) const {
    return context->table().queues[queues[position]];
  }
  /// Whether a head that was not admitted is still ready afterwards.
  bool stays_ready(const Turn& turn) const;
  /// Whether a head that had preempted is then no longer first.
  bool unsticks(const Turn& turn) const;
  /// The turn that a head has in a round, if the round is one in which it could be the head of its queue.
  std::optional<Turn> turn_of(HeadId head, const State& state, const Round& round) const;

  const VerificationContext* context = nullptr;
  std::vector<QueueId> queues;
  Store<KindId, Kind> kinds;
  Store<HeadId, Head> heads;
  Store<HoldingId, Holding> holdings;
  Store<StateId, State> states;
};

}  // namespace kueuec::verifier
