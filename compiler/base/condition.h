#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/trait.h"

namespace kueuec {

/// An integer that a rule can test. Comparing the two workloads is comparing a gap with zero.
enum class Input : std::uint8_t {
  WorkloadPriority,
  VictimPriority,
  /// The victim's priority less the workload's.
  PriorityGap,
  /// The victim's queue time less the workload's: positive if the victim is newer.
  QueueTimeGap,
};
constexpr auto spellings(Input) {
  return spelled_as("workload.priority", "victim.priority", "victim.priority - workload.priority",
                    "victim.queued - workload.queued");
}

/// What a rule is asked about: a waiting workload, and a running one that it might evict.
struct Facts {
  std::int32_t workload_priority = 0;
  std::int32_t victim_priority = 0;
  std::int64_t queue_time_gap = 0;
  /// A bit for each of a list of traits, which is set if it holds.
  std::uint32_t traits = 0;

  std::int64_t operator[](Input input) const {
    switch (input) {
      case Input::WorkloadPriority: return workload_priority;
      case Input::VictimPriority: return victim_priority;
      case Input::PriorityGap: return std::int64_t{victim_priority} - workload_priority;
      case Input::QueueTimeGap: return queue_time_gap;
    }
    std::unreachable();
  }
};

enum class Comparison : std::uint8_t { Less, LessOrEqual, Equal, NotEqual, GreaterOrEqual, Greater };
constexpr auto spellings(Comparison) { return spelled_as("<", "<=", "==", "!=", ">=", ">"); }

/// Whether two things stand in that relation, given how they are ordered.
bool satisfies(std::strong_ordering order, Comparison comparison);

/// The condition of a rule. The default, a conjunction of nothing, always holds.
struct Condition {
  enum class Kind : std::uint8_t { All, Any, Not, Test };

  Kind kind = Kind::All;
  std::vector<Condition> operands;
  Input input = Input::WorkloadPriority;
  Comparison comparison = Comparison::Less;
  /// Zero for a gap, and a 32-bit priority otherwise.
  std::int64_t constant = 0;
  /// What a test asks in place of comparing an input.
  std::optional<Trait> trait;

  static Condition test(Input input, Comparison comparison, std::int64_t constant = 0);
  static Condition test(Trait trait);
  static Condition all(std::vector<Condition> operands);
  static Condition any(std::vector<Condition> operands);
  static Condition negation(Condition operand);

  /// The plain evaluation, which a decision table must agree with. The facts' bits are for `listed`.
  bool holds(const Facts& facts, std::span<const Trait> listed = {}) const;
  /// Those that it tests, in order.
  std::vector<Trait> traits() const;
  /// The values of `input` at which the outcome can differ from that of the value before, in order.
  std::vector<std::int64_t> cuts(Input input) const;
  /// The priorities at which any test of a priority can change its outcome, in order.
  std::vector<std::int64_t> priority_cuts() const;

  std::strong_ordering operator<=>(const Condition&) const;
  bool operator==(const Condition& other) const { return std::is_eq(*this <=> other); }
};
constexpr auto spellings(Condition::Kind) { return spelled_as("all", "any", "not", "test"); }

/// Facts that between them take every path through conditions with these priority cuts, and so many traits.
std::vector<Facts> representative_facts(const std::vector<std::int64_t>& priority_cuts, std::size_t traits);

/// The most traits that one decision can test, since each doubles its rows.
inline constexpr std::size_t max_traits = 8;
/// The most priority cuts that it can have beside a trait.
inline constexpr std::size_t max_cuts_beside_traits = 8;

/// Whether two conditions decide every case alike, however they are spelled.
bool equivalent(const Condition& a, const Condition& b);

}  // namespace kueuec
