#pragma once

// Holding a simulator against a result about a generated policy.

#include "tests/verifier/generator.h"
#include "verifier/simulation/simulator.h"

namespace kueuec::testing {

/// To show when a test fails.
std::string describe(const GeneratedPolicy& policy, std::uint64_t seed);

QuotaNodeId quota_node_named(const Table& table, std::string_view name);

/// Whether the simulator ends in a violation of what the proof is about. False for a check that one simulator
/// cannot violate.
bool is_refuted(verifier::Simulator& simulator, const verifier::Result& proof);

void fail_with_story(const verifier::Simulator& simulator, const verifier::Result& proof);

/// Fails the test if the simulator refutes the proof.
bool fails_on(verifier::Simulator& simulator, const verifier::Result& proof);

}  // namespace kueuec::testing
