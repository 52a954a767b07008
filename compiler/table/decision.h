#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/base/condition.h"

namespace kueuec {

/// A set of rules, answered ahead of time.
///
/// Each input that the rules test is cut into bands at their constants, and there is one row for each
/// combination of bands and of answers to their traits. Asking is then a look-up, however the rules were
/// written.
struct Decision {
  struct Axis {
    Input input = Input::WorkloadPriority;
    /// The first value of each band but the lowest, in order.
    std::vector<std::int64_t> cuts;

    auto operator<=>(const Axis&) const = default;
  };

  /// The highest priority that any row lets a workload evict, relative to its own.
  enum class Reach : std::uint8_t { Nobody, Lower, LowerOrEqual, Higher };

  std::vector<Axis> axes;
  /// Sorted. The bits of a `Facts` are for these.
  std::vector<Trait> traits;
  /// The number, from 1, of the first rule that says yes; 0 for no. The traits vary fastest, and then the
  /// last axis.
  std::vector<std::uint32_t> rows{0};

  // Worked out by `derive`.
  Reach reach = Reach::Nobody;
  bool allows_everything = false;

  static Decision tabulate(std::span<const Condition> rules);

  /// Whether the axes are sound and the rows match them. Only then may the other functions be called.
  bool is_well_formed() const;
  void derive();

  /// The index of the rule that says yes.
  std::optional<std::size_t> rule_for(const Facts& facts) const;
  bool allows(const Facts& facts) const { return rows[row_of(facts)] != 0; }
  bool allows_anything() const { return reach != Reach::Nobody; }
  /// False if no row lets a workload of one priority evict a victim of the other, or of any above it.
  bool reaches(std::int32_t workload_priority, std::int32_t victim_priority) const {
    return reach >= reach_between(workload_priority, victim_priority);
  }
  static Reach reach_between(std::int32_t workload_priority, std::int32_t victim_priority) {
    if (victim_priority < workload_priority) return Reach::Lower;
    return victim_priority == workload_priority ? Reach::LowerOrEqual : Reach::Higher;
  }

  /// `facts`, with what `answer(trait)` says of each trait.
  Facts with_traits(Facts facts, auto answer) const {
    for (std::size_t index = 0; index < traits.size(); ++index)
      facts.traits |= (answer(traits[index]) ? 1U : 0U) << index;
    return facts;
  }
  bool decides_as(const Decision& other) const {
    return axes == other.axes && traits == other.traits && rows == other.rows;
  }

  std::size_t row_of(const Facts& facts) const;
  /// What one row takes the answer to a trait to be.
  static bool has_trait(std::size_t row, std::size_t trait) { return ((row >> trait) & 1U) != 0; }
  /// The band on each axis of one row.
  std::vector<std::size_t> bands_of(std::size_t row) const;
  /// Facts that between them reach every row that any facts can reach.
  std::vector<Facts> representatives() const;
};

}  // namespace kueuec
