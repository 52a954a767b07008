#pragma once

// What `assert CHECK` and `allow CHECK` do to a report.

#include "verifier/context/context.h"

namespace kueuec::verifier {

bool is_selected(Check check, const Options& options);
/// Whether the options select the check, or an assertion needs it all the same.
bool is_to_run(Check check, const VerificationContext& context);

/// Whether the options or an assertion ask for a verdict on the result's check and subject.
bool is_demanded(const Result& result, const VerificationContext& context);

/// Raises what is asserted and marks what is allowed, drops the rest of a check that ran only for its
/// assertions, and reports each claim that is about nothing.
void apply_claims(const VerificationContext& context, Report& report);

/// Only raises and marks, for results that are not a report's. Notes stay notes.
void judge_levels(const VerificationContext& context, std::span<Result> results);

/// The result of an assertion that is about nothing, which must not pass.
Result has_no_subject(const kueuec::Claim& claim, const VerificationContext& context);

}  // namespace kueuec::verifier
