#pragma once

#include <span>
#include <vector>

#include "verifier/fixes/levers.h"

namespace kueuec::fixes {

/// Levers that are pulled together. The search then lets go of whatever is not needed, from the last.
struct Move {
  Lever lever;
  Whom whom;
};
using Tactic = std::vector<Move>;

/// What is worth trying against a violation, the least intrusive first.
std::span<const Tactic> tactics_for(const verifier::Result& result, const verifier::World& world);

/// The policy of the standard library that is meant to cure violations of a check, if there is one.
std::string_view remedy_for(Check check);
/// That policy, for each tree of the scene.
Dials dials_for(std::string_view remedy, const Scene& scene);

Dials dials_for(const Tactic& tactic, const Scene& scene);

}  // namespace kueuec::fixes
