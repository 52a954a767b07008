#pragma once

// What a policy can claim of itself, for the verifier to check.

#include <cstdint>

#include "compiler/base/spelling.h"

namespace kueuec {

enum class Check : std::uint8_t {
  NeverAdmitted,
  Unschedulable,
  OverCommit,
  PreemptionCycle,
  Guarantee,
  Reclaim,
  Starvation,
  Assert,
  Unused,
};
constexpr auto spellings(Check) {
  return spelled_as("never-admitted", "unschedulable", "over-commit", "preemption-cycle", "guarantee",
                    "reclaim", "starvation", "assert", "unused");
}

enum class SubjectKind : std::uint8_t { Queue, Cohort, LocalQueue, Workload, Flavor, Resource };
constexpr auto spellings(SubjectKind) {
  return spelled_as("queue", "cohort", "localQueue", "workload", "flavor", "resource");
}

}  // namespace kueuec
