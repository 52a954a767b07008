#include "verifier/proofs/circuits.h"

#include <set>

#include "verifier/proofs/digraph.h"

namespace kueuec::verifier {
namespace {

using KindId = CycleGraph::KindId;
using HeadId = CycleGraph::HeadId;
using HoldingId = CycleGraph::HoldingId;
using StateId = CycleGraph::StateId;
using Round = CycleGraph::Round;
using Turn = CycleGraph::Turn;
using Victim = CycleGraph::Victim;

/// The kinds that are the victim of some eviction which `counts(victim, round)`.
std::set<KindId> evictable_kinds(const CycleGraph& graph, auto counts) {
  std::set<KindId> kinds;
  for (const CycleGraph::State& state : graph.states) {
    for (const Round& round : state.rounds) {
      for (const Victim& victim : round.victims) {
        if (counts(victim, round)) kinds.insert(graph.holdings[victim.holding].kind);
      }
    }
  }
  return kinds;
}

/// The time that one workload, the subject, spends waiting. Other queues may offer any head at any time.
class Wait {
 public:
  enum class Seniority : std::uint8_t {
    /// No other copy of it is before it.
    Oldest,
    Any,
  };

  struct Moment {
    StateId state;
    HeadId subject;
    /// A bit for each kind that is marked inadmissible.
    std::uint32_t inadmissible = 0;
    /// Another workload of its queue that is sticky.
    HeadId sticky = no_id<HeadId>;
    bool is_subject_sticky = false;
    /// Jobs arrive and end only then.
    bool may_be_at_rest = false;
    /// Never, if timing is instant.
    bool is_requeue_due = false;

    auto operator<=>(const Moment&) const = default;
  };

  struct Step {
    /// Null for an event.
    const Round* round = nullptr;
    HoldingId ended = no_id<HoldingId>;
    bool is_turn_of_another = false;
    /// An older workload is admitted for good, which can happen only so often.
    bool is_passing = false;
  };

  Wait(const CycleGraph& graph, KindId subject, Seniority seniority, std::set<KindId> evictable)
      : graph_(graph),
        subject_(subject),
        position_(graph.kinds[subject].position),
        seniority_(seniority),
        is_strict_(graph.queue_at(position_).is_strict()),
        evictable_(std::move(evictable)) {}

  /// False if it is too large.
  bool explore() {
    const QueueSummary& summary = graph_.context->traffic(graph_.queues[position_]).summary;
    for (const StateId state : graph_.states.ids()) {
      const HeadId fresh = graph_.kinds[subject_].heads.front();
      moments_.add({state, fresh});
      for (const HeadId head : graph_.heads.ids()) {
        if (graph_.kinds[graph_.heads[head].kind].position == position_ && !is_strict_ &&
            (summary.evicts_own || summary.evicts_others))
          moments_.add({.state = state, .subject = fresh, .sticky = head});
      }
    }
    return moments_.explore([&](const Moment& now, auto link) { follow(now, link); });
  }

  const Digraph<Moment, Step>& moments() const { return moments_; }

 private:
  static std::uint32_t bit(KindId kind) { return 1U << std::to_underlying(kind); }
  std::int32_t priority_of(KindId kind) const { return graph_.kinds[kind].prepared.spec.priority; }

  bool is_sticky(KindId kind, const Moment& now) const {
    return is_set(now.sticky) && graph_.heads[now.sticky].kind == kind;
  }

  /// Whether a workload other than the subject can have the next turn as this head.
  bool may_have_turn(HeadId head, const Moment& now) const {
    const KindId kind = graph_.heads[head].kind;
    if (graph_.kinds[kind].position != position_ || (now.inadmissible & bit(kind)) != 0) return false;
    if ((now.inadmissible & bit(subject_)) != 0 || now.sticky == head ||
        (is_sticky(kind, now) && graph_.heads[head].scans.empty()))
      return true;
    if (now.is_subject_sticky || priority_of(kind) < priority_of(subject_)) return false;
    return seniority_ == Seniority::Any || (kind != subject_ && !is_strict_);
  }

  void follow(const Moment& now, auto link) const {
    const CycleGraph::State& state = graph_.states[now.state];
    for (const Round& round : state.rounds) {
      if ((now.inadmissible & bit(subject_)) == 0) {
        const std::optional<Turn> turn = graph_.turn_of(now.subject, state, round);
        if (turn && !turn->is_admitted()) link(after(now, round, *turn, true), {&round});
      } else if (!is_set(round.turns[position_].head)) {
        link(after(now, round, {}, false), {&round});
      }
      for (const HeadId head : graph_.heads.ids()) {
        const KindId kind = graph_.heads[head].kind;
        const std::optional<Turn> turn =
            may_have_turn(head, now) ? graph_.turn_of(head, state, round) : std::nullopt;
        if (!turn) continue;
        const bool is_older = (now.inadmissible & bit(subject_)) == 0 && !is_sticky(kind, now) &&
                              priority_of(kind) == priority_of(subject_);
        const Step step{&round, no_id<HoldingId>, true,
                        is_older && turn->is_admitted() && !evictable_.contains(kind)};
        Moment next = after(now, round, *turn, false);
        link(next, step);
        // Once another has been the head, a scan that was left unfinished may be dropped.
        if (std::exchange(next.subject, graph_.kinds[subject_].heads.front()) != next.subject)
          link(next, step);
      }
    }
    follow_events(now, link);
  }

  void follow_events(const Moment& now, auto link) const {
    const CycleGraph::State& state = graph_.states[now.state];
    Moment requeued = now;
    requeued.inadmissible = 0;
    requeued.is_requeue_due = false;
    if (now.is_requeue_due) link(requeued, {});

    Moment freed = now;
    freed.is_requeue_due = true;
    if (graph_.context->is_instant()) freed = requeued;
    // A job that waits can end too.
    if (now.may_be_at_rest) link(freed, {});
    const auto end = [&](HoldingId holding, StateId rest) {
      freed.state = rest;
      if (now.may_be_at_rest || graph_.holdings[holding].is_evicted) link(freed, {.ended = holding});
    };
    for (const auto& [holding, rest] : state.endings) end(holding, rest);
    for (const auto& [holding, rest] : state.pod_endings) end(holding, rest);
  }

  Moment after(Moment moment, const Round& round, const Turn& turn, bool is_subject) const {
    const KindId kind = is_set(turn.head) ? graph_.heads[turn.head].kind : no_id<KindId>;
    const bool stays = is_set(turn.next) && graph_.stays_ready(turn);
    const bool was_inadmissible = (moment.inadmissible & bit(subject_)) != 0;
    if (is_set(turn.next) && !stays) moment.inadmissible |= bit(kind);
    if (is_subject) moment.subject = turn.next;
    if (!is_subject && is_set(kind) && is_sticky(kind, moment)) moment.sticky = turn.next;
    if (is_subject && graph_.unsticks(turn)) moment.is_subject_sticky = false;
    if (turn.result == TurnResult::Preempted && !is_strict_) {
      moment.sticky = is_subject ? no_id<HeadId> : turn.next;
      moment.is_subject_sticky = is_subject;
    }
    moment.may_be_at_rest = round.after == moment.state && round.victims.empty() &&
                            (stays || (was_inadmissible && !is_set(turn.head)));
    for (std::size_t other = 0; other < round.turns.size(); ++other) {
      if (other != position_ && is_set(round.turns[other].next) && !graph_.stays_ready(round.turns[other]))
        moment.may_be_at_rest = false;
    }
    if (!round.victims.empty() && graph_.context->is_instant()) moment.inadmissible = 0;
    moment.state = round.after;
    return moment;
  }

  const CycleGraph& graph_;
  KindId subject_;
  std::size_t position_;
  Seniority seniority_;
  bool is_strict_;
  std::set<KindId> evictable_;
  Digraph<Moment, Step> moments_;
};

using WaitEdge = Digraph<Wait::Moment, Wait::Step>::Edge;

/// Whether going round could be a real run: cycles are run, whatever runs ends, each requeue comes, and a
/// head that is marked inadmissible comes back only after one.
bool is_fair(const CycleGraph& graph, const Wait& wait, std::span<const WaitEdge* const> circuit) {
  std::set<HoldingId> ended;
  bool has_cycle = false;
  bool may_requeue = false;
  bool is_requeued = false;
  for (const WaitEdge* edge : circuit) {
    ended.insert(edge->label.ended);
    may_requeue |= wait.moments()[edge->to].may_be_at_rest;
    is_requeued |= !wait.moments()[edge->to].is_requeue_due;
    if (!edge->label.round) continue;
    has_cycle = true;
    may_requeue |= !edge->label.round->victims.empty();
    for (const Victim& victim : edge->label.round->victims) ended.insert(victim.holding);
  }
  // What never ends in a circuit runs in all its states.
  return has_cycle && may_requeue && is_requeued &&
         std::ranges::all_of(graph.states[wait.moments()[circuit.front()->from].state].running,
                             [&](HoldingId holding) { return ended.contains(holding); });
}

bool oldest_never_starves(const CycleGraph& graph, KindId kind) {
  const std::size_t position = graph.kinds[kind].position;
  // No copy of it is older, and under StrictFIFO nothing of its priority that is older stays.
  const auto can_hit_the_oldest = [&](const Victim& victim, const Round& round) {
    if (graph.holdings[victim.holding].kind != kind) return false;
    return !victim.is_by_age ||
           (!graph.queue_at(position).is_strict() && graph.heads[round.turns[position].head].kind != kind);
  };
  Wait wait(graph, kind, Wait::Seniority::Oldest,
            evictable_kinds(graph, [](const Victim&, const Round&) { return true; }));
  return evictable_kinds(graph, can_hit_the_oldest).empty() && wait.explore() &&
         std::ranges::none_of(
             wait.moments().circuits([](const WaitEdge& edge) { return !edge.label.is_passing; }),
             [&](const auto& circuit) { return is_fair(graph, wait, circuit); });
}

}  // namespace

bool never_starves(const CycleGraph& graph, const Sample& sample) {
  const KindId subject = graph.kind_of(sample);
  const std::size_t position = graph.kinds[subject].position;

  // Which of several sizes is the oldest changes from one copy to the next.
  if (graph.kinds_of(sample).size() > 1 &&
      evictable_kinds(graph, [](const Victim&, const Round&) { return true; }).contains(subject))
    return false;
  if (!graph.queue_at(position).is_strict()) return oldest_never_starves(graph, subject);
  // Under StrictFIFO, whatever is before it has to get through first.
  return std::ranges::all_of(graph.kinds, [&](const CycleGraph::Kind& kind) {
    if (kind.position != position || kind.prepared.spec.priority < sample.spec.priority) return true;
    return kind.prepared.spec.priority == sample.spec.priority &&
           oldest_never_starves(graph, graph.heads[kind.heads.front()].kind);
  });
}

namespace {

bool never_rests_denied(const CycleGraph& graph, KindId subject, QuotaNodeId owner) {
  Wait wait(graph, subject, Wait::Seniority::Any, {});
  const auto is_denied_at_rest = [&](const WaitEdge& edge) {
    const Wait::Moment& moment = wait.moments()[edge.to];
    if (!edge.label.round || edge.label.is_turn_of_another || !moment.may_be_at_rest ||
        moment.is_requeue_due ||
        std::ranges::any_of(graph.states[moment.state].running,
                            [&](HoldingId holding) { return graph.holdings[holding].is_evicted; }))
      return false;
    for (std::size_t position = 0; position < graph.queues.size(); ++position) {
      const bool is_inside = is_on_path(graph.context->table(), owner, graph.queue_at(position).quota_node);
      if (is_inside && position != graph.kinds[subject].position &&
          is_set(edge.label.round->turns[position].head))
        return false;
    }
    return std::ranges::contains(graph.states[moment.state].entitled, std::pair(subject, owner));
  };
  return wait.explore() && wait.moments().circuits(is_denied_at_rest).empty();
}

}  // namespace

bool never_rests_denied(const CycleGraph& graph, const Sample& sample, QuotaNodeId owner) {
  return std::ranges::all_of(graph.kinds_of(sample),
                             [&](KindId kind) { return never_rests_denied(graph, kind, owner); });
}

}  // namespace kueuec::verifier
