#pragma once

// Edits to the patches of a kustomization.

#include "verifier/fixes/drafts.h"

namespace kueuec::fixes {

/// Edits the numbers that are written in a patch rather than in their object, and takes those out of the
/// revision.
std::vector<TextEdit> draft_in_patched_numbers(const Sources& sources, Revision& revision);

/// Adds a JSON Patch for each object to a kustomization's `patches`.
std::vector<TextEdit> draft_patches(const Sources& sources, const Value& kustomization,
                                    std::span<const Revision> revisions);

}  // namespace kueuec::fixes
