// always_settles: with no arrival and no ending, no way round the cycle graph has a preemption in it.

#include <ranges>
#include <set>

#include "verifier/proofs/circuits.h"
#include "verifier/proofs/digraph.h"

namespace kueuec::verifier {
namespace {

using HeadId = CycleGraph::HeadId;
using Round = CycleGraph::Round;
using Turn = CycleGraph::Turn;
using Victim = CycleGraph::Victim;

/// A head that is sure to have its queue's next turn.
struct Pin {
  HeadId head = no_id<HeadId>;
  bool has_preempted = false;

  auto operator<=>(const Pin&) const = default;
};

struct Moment {
  CycleGraph::StateId state;
  std::vector<Pin> pins;

  auto operator<=>(const Moment&) const = default;
};

/// The workloads of one priority in the queue at one position.
using Peers = std::pair<std::size_t, std::int32_t>;

struct Step {
  const Round* round;
  /// Those of which one had preempted, and may have lost its place at the head without being admitted.
  llvm::SmallVector<Peers, 1> delayed;
};

using Runs = Digraph<Moment, Step>;

Peers peers_of(const CycleGraph& graph, CycleGraph::KindId kind) {
  return {graph.kinds[kind].position, graph.kinds[kind].prepared.spec.priority};
}
Peers peers_of(const CycleGraph& graph, const Victim& victim) {
  return peers_of(graph, graph.holdings[victim.holding].kind);
}

Pin pin_after(const CycleGraph& graph, const Pin& before, const Turn& turn, const Round& round) {
  if (!is_set(turn.next)) return {};
  const Pin pin{turn.next, before.has_preempted || turn.result == TurnResult::Preempted};
  const CycleGraph::Kind& kind = graph.kinds[graph.heads[turn.head].kind];
  if (!graph.queue_at(kind.position).is_strict())
    return pin.has_preempted && graph.stays_ready(turn) && !graph.unsticks(turn) ? pin : Pin();
  // Under StrictFIFO it stays the head unless a victim comes back that may be before it.
  const auto may_go_first = [&](const Victim& victim) {
    const auto [position, priority] = peers_of(graph, victim);
    return position == kind.position && priority >= kind.prepared.spec.priority && !victim.is_by_age;
  };
  return kind.prepared.spec.invalid.empty() && std::ranges::none_of(round.victims, may_go_first) ? pin
                                                                                                 : Pin();
}

/// A victim is back in its queue, where under StrictFIFO it may be before the head.
void follow_stop(const CycleGraph& graph, Moment next, CycleGraph::KindId victim, auto link) {
  static const Round no_round{};
  Step step{&no_round};
  const auto [position, priority] = peers_of(graph, victim);
  if (Pin& pin = next.pins[position]; is_set(pin.head) && graph.queue_at(position).is_strict()) {
    const Peers peers = peers_of(graph, graph.heads[pin.head].kind);
    if (priority >= peers.second && std::exchange(pin, {}).has_preempted) step.delayed.push_back(peers);
  }
  link(next, std::move(step));
}

void follow(const CycleGraph& graph, const Moment& now, auto link) {
  const CycleGraph::State& state = graph.states[now.state];
  for (const Round& round : state.rounds) {
    Moment next{round.after};
    Step step{&round};
    for (std::size_t position = 0; position < now.pins.size(); ++position) {
      const Pin& pin = now.pins[position];
      const std::optional<Turn> turn =
          is_set(pin.head) ? graph.turn_of(pin.head, state, round) : round.turns[position];
      if (!turn) break;
      next.pins.push_back(pin_after(graph, pin, *turn, round));
      if ((pin.has_preempted || turn->result == TurnResult::Preempted) && !turn->is_admitted() &&
          !is_set(next.pins.back().head))
        step.delayed.push_back(peers_of(graph, graph.heads[turn->head].kind));
    }
    if (next.pins.size() == now.pins.size()) link(next, std::move(step));
  }
  for (const auto& [holding, rest] : state.endings) {
    if (graph.holdings[holding].is_evicted)
      follow_stop(graph, {rest, now.pins}, graph.holdings[holding].kind, link);
  }
}

/// The peers that evict each other by age only so often, as long as a run keeps to these circuits. The oldest
/// of them that does so is admitted next, and nobody evicts it.
std::set<Peers> find_calm_peers(const CycleGraph& graph,
                                const std::vector<std::vector<const Runs::Edge*>>& circuits) {
  std::set<Peers> calm;
  std::set<Peers> upset;
  for (const std::vector<const Runs::Edge*>& circuit : circuits) {
    // A run that preempts for ever does not end up in a circuit without preemptions.
    if (std::ranges::all_of(circuit,
                            [](const Runs::Edge* edge) { return edge->label.round->victims.empty(); }))
      continue;
    for (const Runs::Edge* edge : circuit) {
      upset.insert_range(edge->label.delayed);
      for (const Victim& victim : edge->label.round->victims)
        (victim.is_by_age ? calm : upset).insert(peers_of(graph, victim));
    }
  }
  std::erase_if(calm, [&](const Peers& peers) { return upset.contains(peers); });
  return calm;
}

}  // namespace

bool always_settles(const CycleGraph& graph) {
  Runs runs;
  for (const CycleGraph::StateId state : graph.states.ids())
    runs.add({state, std::vector<Pin>(graph.queues.size())});
  if (!runs.explore([&](const Moment& now, auto link) { follow(graph, now, link); })) return false;

  for (std::set<Peers> calm;;) {
    const auto circuits = runs.circuits([&](const Runs::Edge& edge) {
      return std::ranges::none_of(edge.label.round->victims, [&](const Victim& victim) {
        return calm.contains(peers_of(graph, victim));
      });
    });
    const std::set<Peers> more = find_calm_peers(graph, circuits);
    calm.insert_range(more);
    if (more.empty())
      return std::ranges::all_of(circuits | std::views::join,
                                 [](const Runs::Edge* edge) { return edge->label.round->victims.empty(); });
  }
}

}  // namespace kueuec::verifier
