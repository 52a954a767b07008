#pragma once

// The phases of a step: the workload is nominated, every head is served, and some victims stop. Each
// function makes the terms for one phase, and assumes its contracts.

#include "verifier/model/tree_model.h"

namespace kueuec::verifier {

/// A truth value for each leaf, and for each resource group.
using ForLeaves = std::map<QuotaNodeId, Term>;
using ForGroups = std::map<const Table::Group*, Term>;

/// What the workload asks for, over all its pod sets.
struct Request {
  std::map<ResourceId, Term> amounts;
  /// It may ask for an amount of zero.
  std::map<ResourceId, Term> is_asked;
  /// In each group that it asks anything of, one flavor that suits it. The contracts say how the scan's
  /// choice compares with this one, whichever it is.
  std::map<FlavorId, Term> is_home;

  /// What it would be charged at home.
  Charges at_home(const TreeModel& model) const;
};

struct State {
  /// By workloads that have not been evicted.
  Holdings running;
  /// With the victims that are stopping, but for those that the workload's rules let it claim.
  Holdings unclaimable;
  /// With all of them.
  Holdings held;
  Term is_anyone_stopping;
  /// That a scan of the group starts after the workload's home.
  ForGroups resumes_past_home;
  /// That the nodes have room for the workload at home, once the victims that it can claim have stopped.
  Term has_room_on_nodes;
};

/// What the workload is proposed, judging by the state alone.
struct Nomination {
  std::map<FlavorId, Term> is_given;
  Charges charges;
  /// That it got no flavors.
  Term is_no_fit;
  /// That it is taken to need no victims.
  Term is_fit;
  /// That the scan found no victims for some flavor resource, taken alone.
  Term is_blocked;
  /// The one at home for which it found none, if any.
  Charges is_blocked_at_home;
  Term lacks_room_on_nodes;
  ForGroups stops_at_or_past_home;

  ForLeaves has_victim_in;
  /// The same, of one that is not yet stopping.
  ForLeaves evicts_in;
  Term has_victims;
  Term evicts;
  Holdings without_victims;
  /// What would be left if all its candidates were gone.
  Holdings without_candidates;

  Term is_viable() const { return is_fit || has_victims; }
  /// That the flavor resource is among its grants, if only with an amount of zero.
  Term is_granted(const Request& request, FlavorResource x) const {
    return is_given.at(x.flavor) && request.is_asked.at(x.resource);
  }
};

/// The head of another leaf, or all the heads of a summed one.
struct Rival {
  const Leaf* leaf;
  /// Of a queue.
  Charges request;
  Term is_admitted;
  Term preempts;
  Term reserves;
  /// That it is served before the workload.
  Term is_earlier;
  /// That its priority is lower than the workload's.
  Term has_lower_priority;
};

struct Cycle {
  std::vector<Rival> rivals;
  Term is_admitted;
  /// That it has booked its quota, and its victims are evicted.
  Term preempts;
  /// That it waits for a requeue.
  Term is_inadmissible;
  /// That its room on the nodes was taken. It is then nominated again, and the model says no more.
  Term is_displaced;
  /// That it, or a head before it, may share a victim with an earlier one and be nominated again. The step is
  /// then only known up to that moment, so it counts as any step that a proof must rule out.
  Term may_renominate;
  /// That some head has booked with a victim there.
  ForLeaves has_victim_in;
  Term has_other_preemptor;
  /// Before any victim stops.
  State next;
};

Request any_request(TreeModel& model);
/// The same workload at any size, as partial admission tries them.
Request resized(TreeModel& model, Request request);
State any_state(TreeModel& model);

/// The flavors, in flavor_scan.cpp, and then the victims, in victim_search.cpp.
Nomination nominate(TreeModel& model, const State& state, const Request& request);
void search_for_victims(TreeModel& model, const State& state, const Request& request, Nomination& nomination);
/// That it could have so much neither by fitting nor by preempting.
Term is_infeasible(TreeModel& model, const State& state, FlavorResource x, Term amount);
Holdings without_candidates(TreeModel& model, const State& state);
/// That the workload, asking for this, surely has the right to evict the borrowers of each leaf.
ForLeaves sure_rights(TreeModel& model, const State& state, const Request& request, const Charges& asked);

Cycle serve(TreeModel& model, const State& state, const Request& request, const Nomination& nomination);
/// Any of the victims stop. With `are_prompt`, all do.
State stop_victims(TreeModel& model, const State& state, Term are_prompt);

}  // namespace kueuec::verifier
