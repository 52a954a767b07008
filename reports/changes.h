#pragma once

// What `diff` prints.

#include <map>

#include "compiler/base/diagnostic_text.h"
#include "reports/simulation.h"
#include "verifier/diff/diff.h"

namespace kueuec::reports {

/// What a history shows of the change, by the name of the cluster.
using SimulatedChanges = std::map<std::string, Simulations>;

// Each takes a diff for each cluster.
std::string as_text(std::span<const diff::Diff> diffs, const Sources& sources, const TextRenderer& renderer,
                    const SimulatedChanges& simulated = {});
std::string as_markdown(std::span<const diff::Diff> diffs, const Sources& sources,
                        const SimulatedChanges& simulated = {});
std::string as_json(std::span<const diff::Diff> diffs, const Sources& sources,
                    const SimulatedChanges& simulated = {});

}  // namespace kueuec::reports
