#pragma once

// Turning a trade into a fix, by mending what it breaks.

#include "verifier/fixes/remedy.h"

namespace kueuec::fixes {

/// The changes of `trade` and of a few further fixes, after which nothing is worse than in `report`. That is
/// of the context's policy and options. `history` may be null.
std::optional<Remedy> follow_up(Remedy trade, const verifier::VerificationContext& context,
                                const verifier::Report& report, const simulator::Load* history);

}  // namespace kueuec::fixes
