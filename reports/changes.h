#pragma once

// What `diff` prints.

#include "compiler/base/diagnostic_text.h"
#include "verifier/diff/diff.h"

namespace kueuec::reports {

// Each takes a diff for each cluster.
std::string as_text(std::span<const diff::Diff> diffs, const Sources& sources, const TextRenderer& renderer);
std::string as_markdown(std::span<const diff::Diff> diffs, const Sources& sources);
std::string as_json(std::span<const diff::Diff> diffs, const Sources& sources);

}  // namespace kueuec::reports
