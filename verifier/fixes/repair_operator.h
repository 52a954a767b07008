#pragma once

#include <optional>
#include <span>
#include <vector>

#include "verifier/fixes/change.h"

namespace kueuec::fixes {

/// Changes that are made together, and that can be made in part if they set numbers.
///
/// At notch 0 it changes nothing. Each further notch moves the number that has furthest to go by one round
/// unit, and the others in proportion.
class RepairOperator {
 public:
  /// A switch, with one notch.
  explicit RepairOperator(Change change) : parts_({{std::move(change)}}) {}
  explicit RepairOperator(std::span<const Change> changes) {
    for (const Change& change : changes) parts_.push_back({change});
  }
  explicit RepairOperator(Amount unit) : unit_(unit), notch_(0) {}

  /// A number that goes from `origin` to what `change` sets it to. A queue's lending limit, if it has one,
  /// follows its nominal quota down.
  void add(Change change, Amount origin, std::optional<Amount> lending_limit = std::nullopt);

  bool is_empty() const { return parts_.empty(); }
  /// It starts at its last.
  Int128 notch() const { return notch_; }
  void turn_to(Int128 notch) { notch_ = notch; }
  const Change& first_change() const { return parts_.front().change; }
  bool moves_nominal_quota() const;
  void add_changes(std::vector<Change>& changes) const;

 private:
  struct Part {
    Change change;
    Amount origin;
    std::optional<Amount> lending_limit;
  };

  /// In units, from where the number ends back to its origin.
  Int128 distance(const Part& part) const;

  std::vector<Part> parts_;
  Amount unit_;
  Int128 notches_ = 1;
  Int128 notch_ = 1;
};

using RepairOperators = std::vector<RepairOperator>;

std::vector<Change> changes_of(std::span<const RepairOperator> repair_operators);

}  // namespace kueuec::fixes
