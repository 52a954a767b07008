#pragma once

// Holding a rehearsal against a result about a generated policy.

#include "tests/verifier/generator.h"
#include "verifier/stage/rehearsal.h"

namespace kueuec::testing {

/// To show when a test fails.
std::string describe(const GeneratedPolicy& policy, std::uint64_t seed);

HolderId holder_named(const Table& table, std::string_view name);

/// Whether the rehearsal ends in a violation of what the proof is about. False for a check that one rehearsal
/// cannot violate.
bool is_refuted(verifier::Rehearsal& rehearsal, const verifier::Result& proof);

void fail_with_story(const verifier::Rehearsal& rehearsal, const verifier::Result& proof);

/// Fails the test if the rehearsal refutes the proof.
bool fails_on(verifier::Rehearsal& rehearsal, const verifier::Result& proof);

}  // namespace kueuec::testing
