#pragma once

// Notes that a proposal leaves for an Explanation. They are taken only when someone has asked why.

#include "runtime/engine/assignment.h"

namespace kueuec::engine {

void note_uncovered(Explanation& explanation, const State& state, const Turn& turn, const Shape::Unit& unit);
void note_attempt(Explanation& explanation, const State& state, const Turn& turn, const Shape::Unit& unit,
                  const Table::Group& group, FlavorId flavor);
/// For each flavor of the group that a `flavors` rule does not list.
void note_left_out(Explanation& explanation, const State& state, const Turn& turn, const Shape::Unit& unit,
                   const Table::Group& group, const Table::Rule& rule);
/// Adds to the last attempt.
void note_shortage(Explanation& explanation, const State& state, const Turn& turn, const Charge& charge,
                   Shortage::Kind kind);
void note_no_single_topology(Explanation& explanation, const PodSetSpec& pod_set);
void note_no_room(Explanation& explanation, const Table& table, const PlacementRequest& request, View view);

}  // namespace kueuec::engine
