#pragma once

#include "verifier/fixes/repair_operator.h"
#include "verifier/fixes/trials.h"

namespace kueuec::fixes {

/// Turns operators back for as long as the subjects stay proved. Every setting that it keeps has been tried,
/// so a proof that is not monotone can make the result larger than need be, but never wrong.
///
/// Returns whether it got to the end before the budget was down to `reserve`.
bool minimize_repair(RepairOperators& repair_operators, Subjects subjects, Trials& trials, Effort reserve);

}  // namespace kueuec::fixes
