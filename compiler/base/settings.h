#pragma once

// The choices that a policy makes and a decision table carries, spelled as Kueue's API spells them.

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "compiler/base/kueue_version.h"
#include "compiler/base/spelling.h"
#include "compiler/base/time.h"

namespace kueuec {

/// The deepest that cohorts may nest.
inline constexpr std::uint32_t max_cohort_depth = 64;

enum class QueueingStrategy : std::uint8_t { BestEffortFifo, StrictFifo };
constexpr auto spellings(QueueingStrategy) { return spelled_as("BestEffortFIFO", "StrictFIFO"); }

enum class StopPolicy : std::uint8_t { None, Hold, HoldAndDrain };
constexpr auto spellings(StopPolicy) { return spelled_as("None", "Hold", "HoldAndDrain"); }

enum class AdmissionMode : std::uint8_t { ByPriority, ByUsage };
constexpr auto spellings(AdmissionMode) {
  return spelled_as("NoAdmissionFairSharing", "UsageBasedAdmissionFairSharing");
}

enum class MigrationMode : std::uint8_t { TryPreferred, RetainFirst };
constexpr auto spellings(MigrationMode) { return spelled_as("TryPreferredFlavors", "RetainFirstAdmission"); }

/// What the flavor scan does at a flavor that would take borrowing, or preempting.
enum class ScanChoice : std::uint8_t { Stop, TryNext };
constexpr auto spellings(ScanChoice) { return spelled_as("MayStopSearch", "TryNextFlavor"); }

enum class FlavorPreference : std::uint8_t { Borrowing, Preempting };
constexpr auto spellings(FlavorPreference) {
  return spelled_as("BorrowingOverPreemption", "PreemptionOverBorrowing");
}

/// Whom a `preempt` rule is about.
enum class PreemptionScope : std::uint8_t { Own, Borrowers, BorrowersWhileBorrowing };
constexpr auto spellings(PreemptionScope) {
  return spelled_as("own", "borrowers", "borrowers while borrowing");
}

/// The rules that Kueue lacks.
enum class Verb : std::uint8_t { Protect, Boost, Reserve, Flavors, Reject };
constexpr auto spellings(Verb) { return spelled_as("protect", "boost", "reserve", "flavors", "reject"); }

enum class FairStrategy : std::uint8_t { FinalShare, InitialShare };
constexpr auto spellings(FairStrategy) {
  return spelled_as("LessThanOrEqualToFinalShare", "LessThanInitialShare");
}

/// How the past usage of a LocalQueue is measured, for queues that admit by usage.
struct UsageAccounting {
  Duration half_life;
  Duration sampling_interval;
  /// A resource that is not listed weighs 1.
  std::map<std::string, double, std::less<>> weights;
};

}  // namespace kueuec
