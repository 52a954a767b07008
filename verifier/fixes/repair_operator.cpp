#include "verifier/fixes/repair_operator.h"

namespace kueuec::fixes {
namespace {

template <class SomeChange>
auto& number_in(SomeChange& change) {
  auto* quota = std::get_if<SetQuota>(&change.action);
  return quota ? quota->amount : std::get<SetWeight>(change.action).amount;
}

}  // namespace

void RepairOperator::add(Change change, Amount origin, std::optional<Amount> lending_limit) {
  // Anything from here up counts as unlimited, and cannot be written as a number.
  const Part& part =
      parts_.emplace_back(std::move(change), std::min(origin, Amount::largest_request()), lending_limit);
  notch_ = notches_ = std::max({notches_, distance(part), -distance(part)});
}

bool RepairOperator::moves_nominal_quota() const {
  const auto* quota = std::get_if<SetQuota>(&first_change().action);
  return !unit_.is_zero() && quota != nullptr && quota->field == QuotaField::Nominal;
}

Int128 RepairOperator::distance(const Part& part) const {
  const Int128 gap = (part.origin - number_in(part.change)).units();
  return (gap + (gap < 0 ? -1 : 1) * (unit_.units() - 1)) / unit_.units();
}

void RepairOperator::add_changes(std::vector<Change>& changes) const {
  if (notch_ == 0) return;
  for (const Part& part : parts_) {
    Change& change = changes.emplace_back(part.change);
    if (unit_.is_zero()) continue;
    Amount& number = number_in(change);
    number += Amount(distance(part) * (notches_ - notch_) / notches_ * unit_.units());
    if (part.lending_limit && *part.lending_limit > number) {
      Change lend_less = change;
      std::get<SetQuota>(lend_less.action).field = QuotaField::LendingLimit;
      changes.push_back(std::move(lend_less));
    }
  }
}

std::vector<Change> changes_of(std::span<const RepairOperator> repair_operators) {
  std::vector<Change> changes;
  for (const RepairOperator& repair_operator : repair_operators) repair_operator.add_changes(changes);
  return changes;
}

}  // namespace kueuec::fixes
